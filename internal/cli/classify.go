package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/comeback-action/comeback/internal/outcome"
	"github.com/comeback-action/comeback/internal/policy"
)

func (a *App) classifyCommand() *cobra.Command {
	var exitCode int
	var at string
	cmd := &cobra.Command{
		Use:     "classify [FILE]",
		Short:   "Name the limit in a run's output, and when it clears",
		Example: "  claude -p hello > out.txt; comeback classify out.txt --exit-code $?",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			now, in := a.Clock.Now(), a.Stdin
			if at != "" {
				stated, err := time.Parse(time.RFC3339, at)
				if err != nil {
					return usageError{err}
				}
				now = stated.Local()
			}
			if len(args) == 1 {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				in = file
			}
			transcript, err := outcome.Read(in)
			if err != nil {
				return err
			}
			o := outcome.Classify(outcome.Run{Transcript: transcript, ExitCode: exitCode}, now)
			return a.printJSON(struct {
				Limit outcome.LimitKind `json:"limit_kind"`
				Hours float64           `json:"retry_after_hours"`
			}{o.Limit, policy.Hours(policy.RetryAfter(o, 0, now))})
		},
	}
	cmd.Flags().IntVar(&exitCode, "exit-code", 0, "the exit code of the run")
	cmd.Flags().StringVar(&at, "now", "", "when the run ended, in RFC 3339")
	cmd.Flags().Bool("json", false, "print one JSON object")
	return cmd
}
