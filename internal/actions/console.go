// Package actions speaks the protocol of the GitHub Actions runner: the run's context, outputs, masks and annotations.
package actions

import (
	"crypto/rand"
	"fmt"
	"io"
	"strings"
)

// Level is the kind of an annotation.
type Level string

// The levels.
const (
	Notice  Level = "notice"
	Warning Level = "warning"
	Error   Level = "error"
)

// Console is a step's log. The runner acts on "::name::" at the start of a line and on "##[name]"
// anywhere in one, so all plain text goes between stop-commands and its random token.
// It is not safe for concurrent use.
type Console struct {
	Out   io.Writer
	token string // set while commands are stopped
}

// Print writes a line that the runner takes as text, whatever it holds.
func (c *Console) Print(line string) {
	if c.token == "" {
		c.token = rand.Text()
		fmt.Fprintf(c.Out, "::stop-commands::%s\n", c.token)
	}
	fmt.Fprintln(c.Out, line)
}

// Annotate shows a message on the run's page.
func (c *Console) Annotate(level Level, message string) {
	c.command(string(level)+" title=comeback", message)
}

// Mask hides a secret in the rest of the job's log.
func (c *Console) Mask(secret string) { c.command("add-mask", secret) }

// Resume lets the runner act on commands again.
func (c *Console) Resume() {
	if c.token != "" {
		fmt.Fprintf(c.Out, "::%s::\n", c.token)
		c.token = ""
	}
}

func (c *Console) command(name, message string) {
	c.Resume()
	fmt.Fprintf(c.Out, "::%s::%s\n", name, strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(message))
}
