// Package notify tells people what became of a job. GitHub does not: a run that the bot starts notifies nobody.
package notify

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/comeback-action/comeback/internal/clock"
	"github.com/comeback-action/comeback/internal/github"
	"github.com/comeback-action/comeback/internal/queue"
)

// GitHub is the part of GitHub that writes to people.
type GitHub interface {
	Comment(ctx context.Context, number int, body string) (int64, error)
	EditComment(ctx context.Context, id int64, body string) error
	OpenIssue(ctx context.Context, title, body string) (int, error)
}

// Teller writes comments and issues. Failing to is a warning: it never costs the job anything.
type Teller struct {
	GitHub GitHub
	Queue  queue.Queue
	// RepositoryURL is where links to runs start.
	RepositoryURL string
	// Unattended says that the bot started this run.
	Unattended bool
	Warnf      func(format string, args ...any)
}

// Tell brings a ticket's one comment up to date, and reports its trouble in its one issue.
func (n Teller) Tell(ctx context.Context, t queue.Ticket) {
	if !t.Target.Notify {
		return
	}
	var told queue.Tell
	var commentErr, issueErr error
	// The run that replaced this one has the comment now.
	if t.Target.Thread.Number != 0 && t.End.Reason != queue.Replaced {
		told.Comment, commentErr = n.comment(ctx, t)
	}
	if t.News.Trouble != "" {
		if told.Issue, issueErr = n.issue(ctx, t); issueErr == nil {
			told.Trouble = t.News.Trouble
		}
	}
	if err := errors.Join(commentErr, issueErr, n.record(ctx, t, told)); err != nil {
		n.Warnf("notify: %v", err)
	}
}

// CatchUp reports, in this run's log, the trouble of a workflow's jobs that nobody has been told of.
func (n Teller) CatchUp(ctx context.Context, workflow string, tickets []queue.Ticket) {
	for _, t := range tickets {
		if t.Target.Workflow != workflow || t.News.Trouble == "" {
			continue
		}
		n.Warnf("The job %s needs attention, after an earlier run (%s). See %s, and 'comeback recover %s' for its work.", t.Name(), t.News.Trouble, n.runURL(t), t.ID)
		// A run that the bot started has no reader, so the next one says it again.
		if n.Unattended {
			continue
		}
		if err := n.record(ctx, t, queue.Tell{Trouble: t.News.Trouble}); err != nil {
			n.Warnf("%v", err)
		}
	}
}

func (n Teller) record(ctx context.Context, t queue.Ticket, told queue.Tell) error {
	if told == (queue.Tell{}) {
		return nil
	}
	_, err := n.Queue.Apply(ctx, told, t, nil)
	return err
}

// comment returns the id of a comment that it had to create, or 0.
func (n Teller) comment(ctx context.Context, t queue.Ticket) (int64, error) {
	state := "does not come back by itself: " + code(t.Standing())
	switch {
	case t.Waiting():
		state = fmt.Sprintf("is parked (`limit_kind: %s`), and resumes at **%s**", t.Limit, clock.Stamp(t.WakeAt.UTC()))
	case t.End.Reason == queue.Completed:
		state = "came back, and has completed"
	}
	body := fmt.Sprintf("%s %s. [See the run](%s).", code(t.Name()), state, n.runURL(t))
	if t.News.Comment != 0 {
		if err := n.GitHub.EditComment(ctx, t.News.Comment, body); !errors.Is(err, github.ErrNotFound) {
			return 0, err
		}
	}
	return n.GitHub.Comment(ctx, t.Target.Thread.Number, body)
}

// issue returns the number of an issue that it had to open, or 0.
func (n Teller) issue(ctx context.Context, t queue.Ticket) (int, error) {
	body := fmt.Sprintf("%s needs attention: %s.\n\n- [Its last run](%s)\n- Its work so far: `comeback recover %s`, until 7 days after the job ends\n",
		code(t.Name()), code(t.News.Trouble), n.runURL(t), t.ID)
	if t.News.Issue != 0 {
		_, err := n.GitHub.Comment(ctx, t.News.Issue, body)
		return 0, err
	}
	return n.GitHub.OpenIssue(ctx, "A parked job of "+t.Target.Workflow+" needs attention", body)
}

func (n Teller) runURL(t queue.Ticket) string {
	return fmt.Sprintf("%s/actions/runs/%d", n.RepositoryURL, t.Run.ID)
}

// code keeps text from becoming a link, a mention or markup.
func code(text string) string {
	return "`" + strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "'")), " ") + "`"
}
