package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/comeback-action/comeback/internal/cli"
	"github.com/comeback-action/comeback/internal/clock"
)

// command is one command, as its --help describes it.
type command struct {
	Name        string
	Help        string // without the flags that are inputs, which the tables give
	TakesInputs bool
}

func ask(args ...string) (string, error) {
	var stdout, stderr strings.Builder
	app := cli.App{Stdout: &stdout, Stderr: &stderr, Clock: clock.System{}}
	if code := app.Run(context.Background(), args); code != cli.ExitOK {
		return "", fmt.Errorf("comeback %s: %w: %s", strings.Join(args, " "), code, &stderr)
	}
	return stdout.String(), nil
}

// commands asks the real command line what it has. It fails if an action's input is not a flag.
func commands(actions ...action) ([]command, error) {
	completions, err := ask("__complete", "")
	if err != nil {
		return nil, err
	}
	var all []command
	for line := range strings.Lines(completions) {
		name, _, ok := strings.Cut(line, "\t")
		if !ok || name == "help" {
			continue
		}
		c := command{Name: name}
		if c.Help, err = ask(name, "--help"); err != nil {
			return nil, err
		}
		for _, a := range actions {
			if a.Name == name {
				if err := c.dropInputs(a); err != nil {
					return nil, err
				}
			}
		}
		c.Help = strings.TrimSpace(c.Help)
		all = append(all, c)
	}
	return all, nil
}

func (c *command) dropInputs(a action) error {
	for _, input := range a.Settable() {
		// A flag's entry is its line, and any that are indented further.
		entry := regexp.MustCompile(`(?m)^ {2}(-\w,| {3}) --` + input.Flag() + ` .*\n( {7,}.*\n)*`)
		if !entry.MatchString(c.Help) {
			return fmt.Errorf("comeback %s has no flag --%s for the input %s", c.Name, input.Flag(), input.Name)
		}
		c.Help = entry.ReplaceAllString(c.Help, "")
	}
	c.TakesInputs = true
	return nil
}
