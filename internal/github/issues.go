package github

import (
	"context"
	"strconv"

	api "github.com/google/go-github/v62/github"
)

// Closed reports whether an issue or a pull request is closed. Each has its own permission, and so its own call.
func (c *Client) Closed(ctx context.Context, number int, pullRequest bool) (bool, error) {
	path, needs := "/issues/", issuesRead
	if pullRequest {
		path, needs = "/pulls/", pullsRead
	}
	var thread struct {
		State string `json:"state"`
	}
	err := c.get(ctx, path+strconv.Itoa(number), &thread)
	return thread.State == "closed", explain(err, needs, "read #%d", number)
}

// Comment writes on an issue or a pull request, and returns the comment's id.
func (c *Client) Comment(ctx context.Context, number int, body string) (int64, error) {
	comment, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.repo, number, &api.IssueComment{Body: &body})
	return comment.GetID(), explain(err, commentWrite, "comment on #%d", number)
}

// EditComment replaces a comment's text.
func (c *Client) EditComment(ctx context.Context, id int64, body string) error {
	_, _, err := c.api.Issues.EditComment(ctx, c.owner, c.repo, id, &api.IssueComment{Body: &body})
	return explain(err, commentWrite, "edit comment %d", id)
}

// OpenIssue opens an issue, and returns its number.
func (c *Client) OpenIssue(ctx context.Context, title, body string) (int, error) {
	issue, _, err := c.api.Issues.Create(ctx, c.owner, c.repo, &api.IssueRequest{Title: &title, Body: &body})
	return issue.GetNumber(), explain(err, issuesWrite, "open an issue")
}
