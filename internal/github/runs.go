package github

import (
	"context"
	"net/url"
	"time"

	api "github.com/google/go-github/v62/github"
)

const pageSize = 100

// GitHub's limits on re-running.
const (
	rerunWindow = 30 * 24 * time.Hour
	maxAttempts = 50
)

// Run is GitHub's record of a workflow run, as of its latest attempt.
type Run struct {
	ID         int64
	Attempt    int
	Ended      bool
	Conclusion string
	Event      string
	Created    time.Time
	HeadBranch string
	HeadSHA    string
	HeadRepo   int64
}

// Outlived reports whether the given attempt of this run is over.
func (r Run) Outlived(attempt int) bool {
	return r.Attempt > attempt || r.Attempt == attempt && r.Ended
}

// RerunBar says why GitHub will not re-run this run, or "" if it will.
func (r Run) RerunBar(now time.Time) string {
	switch {
	case now.Sub(r.Created) >= rerunWindow:
		return "GitHub re-runs a run for 30 days only"
	case r.Attempt >= maxAttempts:
		return "GitHub allows a run 50 attempts only"
	}
	return ""
}

func runOf(r *api.WorkflowRun) Run {
	return Run{
		ID: r.GetID(), Attempt: r.GetRunAttempt(), Ended: r.GetStatus() == "completed", Conclusion: r.GetConclusion(),
		Event: r.GetEvent(), Created: r.GetCreatedAt().Time,
		HeadBranch: r.GetHeadBranch(), HeadSHA: r.GetHeadSHA(), HeadRepo: r.GetHeadRepository().GetID(),
	}
}

// Run reads one run.
func (c *Client) Run(ctx context.Context, id int64) (Run, error) {
	run, _, err := c.api.Actions.GetWorkflowRunByID(ctx, c.owner, c.repo, id)
	return runOf(run), explain(err, actionsWrite, "read run %d", id)
}

// RunFilter narrows a list of runs. A zero field lets everything through.
type RunFilter struct {
	Event, Branch string
	Since         time.Time
}

// Runs returns the newest hundred runs of a workflow that pass the filter.
func (c *Client) Runs(ctx context.Context, file string, filter RunFilter) ([]Run, error) {
	options := &api.ListWorkflowRunsOptions{Event: filter.Event, Branch: filter.Branch, ListOptions: api.ListOptions{PerPage: pageSize}}
	if !filter.Since.IsZero() {
		options.Created = ">=" + filter.Since.UTC().Format(time.RFC3339)
	}
	page, _, err := c.api.Actions.ListWorkflowRunsByFileName(ctx, c.owner, c.repo, url.PathEscape(file), options)
	if err != nil {
		return nil, explain(err, actionsWrite, "list the runs of %s", file)
	}
	runs := make([]Run, len(page.WorkflowRuns))
	for i, run := range page.WorkflowRuns {
		runs[i] = runOf(run)
	}
	return runs, nil
}

// Job is one job of a run. Its id changes with each attempt; its name does not.
type Job struct {
	ID         int64
	Name       string
	Runner     string
	Running    bool
	Conclusion string
}

func jobOf(j *api.WorkflowJob) Job {
	return Job{ID: j.GetID(), Name: j.GetName(), Runner: j.GetRunnerName(), Running: j.GetStatus() == "in_progress", Conclusion: j.GetConclusion()}
}

// Job reads one job.
func (c *Client) Job(ctx context.Context, id int64) (Job, error) {
	job, _, err := c.api.Actions.GetWorkflowJobByID(ctx, c.owner, c.repo, id)
	return jobOf(job), explain(err, actionsWrite, "read job %d", id)
}

// Jobs returns the jobs of a run's latest attempt.
func (c *Client) Jobs(ctx context.Context, run int64) ([]Job, error) {
	var jobs []Job
	options := &api.ListWorkflowJobsOptions{ListOptions: api.ListOptions{PerPage: pageSize}}
	for {
		page, reply, err := c.api.Actions.ListWorkflowJobs(ctx, c.owner, c.repo, run, options)
		if err != nil {
			return nil, explain(err, actionsWrite, "list the jobs of run %d", run)
		}
		for _, job := range page.Jobs {
			jobs = append(jobs, jobOf(job))
		}
		if options.Page = reply.NextPage; options.Page == 0 {
			return jobs, nil
		}
	}
}

// RerunJob starts one job again, and those that need it.
func (c *Client) RerunJob(ctx context.Context, job int64) error {
	_, err := c.api.Actions.RerunJobByID(ctx, c.owner, c.repo, job)
	return explain(err, actionsWrite, "re-run job %d", job)
}

// RerunFailed starts every job of a run again that did not succeed.
func (c *Client) RerunFailed(ctx context.Context, run int64) error {
	_, err := c.api.Actions.RerunFailedJobsByID(ctx, c.owner, c.repo, run)
	return explain(err, actionsWrite, "re-run the failed jobs of run %d", run)
}

// Cancel stops a run.
func (c *Client) Cancel(ctx context.Context, run int64) error {
	_, err := c.api.Actions.CancelWorkflowRunByID(ctx, c.owner, c.repo, run)
	return explain(err, actionsWrite, "cancel run %d", run)
}
