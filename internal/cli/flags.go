package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/comeback-action/comeback/internal/actions"
	"github.com/comeback-action/comeback/internal/inputs"
	"github.com/comeback-action/comeback/internal/report"
)

// inputFlags gives a command a flag for each input. The lookup takes a flag if it was given, and else in Actions the input.
func (a *App) inputFlags(cmd *cobra.Command, all []inputs.Input) inputs.Lookup {
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, input := range all {
		if input.Type == inputs.Boolean {
			flags.Bool(input.Flag(), false, input.Help)
		} else {
			flags.String(input.Flag(), input.Default, input.Help)
		}
		flags.Lookup(input.Flag()).Hidden = input.Automatic
	}
	return func(input inputs.Input) string {
		if flag := flags.Lookup(input.Flag()); flag.Changed {
			return flag.Value.String()
		}
		if a.inActions() {
			return actions.Input(a.getenv, input.Name)
		}
		return ""
	}
}

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print one JSON object, and send the log to standard error")
}

func (a *App) inActions() bool { return actions.Inside(a.getenv) }

// logOutput is where the log goes: with --json, standard output is for the object alone.
func (a *App) logOutput(asJSON bool) io.Writer {
	if asJSON {
		return a.Stderr
	}
	return a.Stdout
}

func (a *App) newLog(asJSON bool) *report.Log {
	out := a.logOutput(asJSON)
	return report.NewLog(out, a.inActions(), a.terminal(out) != nil && a.getenv("NO_COLOR") == "")
}

// terminal returns w if it is a terminal that can redraw a line, and else nil.
func (a *App) terminal(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && a.getenv("TERM") != "dumb" {
		return w
	}
	return nil
}
