package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/comeback-action/comeback/internal/actions"
	"github.com/comeback-action/comeback/internal/inputs"
	"github.com/comeback-action/comeback/internal/job"
	"github.com/comeback-action/comeback/internal/report"
)

// haltVariable tells the later comeback steps of a job that an earlier one parked or was skipped.
const haltVariable = "COMEBACK_JOB_STATUS"

type runOptions struct {
	lookup         inputs.Lookup
	noWait, asJSON bool
}

func (a *App) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run a job, and carry it on after a limit",
		Long: `Run a job, and carry it on after a limit.

In GitHub Actions it saves the work, parks the job and frees the runner.
Anywhere else it waits for the reset, and resumes.

It exits 0 when the job has completed, 1 when it has failed, 2 on bad input,
and 75 when it is parked and the same command should be run again later.`,
		Example: `  comeback run --prompt "Bring docs/ up to date" --claude-args "--permission-mode acceptEdits"
  comeback run --run "python index.py" --no-wait --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("got %q, which belongs to no flag; give the prompt, in quotes, to --prompt", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context(), o) },
	}
	o.lookup = a.inputFlags(cmd, inputs.RunInputs())
	cmd.Flags().BoolVar(&o.noWait, "no-wait", false, "on a limit, exit 75 in place of waiting; the same command carries the job on")
	addJSONFlag(cmd, &o.asJSON)
	return cmd
}

func (a *App) run(ctx context.Context, o runOptions) error {
	// Ctrl-C also ends the tee that the log is piped to, and a write to it must not kill us before the work is saved.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	log := a.newLog(o.asJSON)
	defer log.Close()

	s := &step{App: a, log: log, clock: a.Clock}
	defer s.close()
	run := s.run(ctx, o)

	run.Announce(log)
	if err := errors.Join(a.halt(run.Status), a.publish(run.Outputs(), run.Summary(), o.asJSON)); err != nil {
		log.Errorf("%v", err)
		return ExitFailed
	}
	// Only now, so that a kill during the free wake cannot cost the step its outputs.
	s.visit(ctx)
	switch {
	case run.Status == job.Parked && !a.inActions():
		return ExitParked
	case run.Red:
		return exitCodeOf(run.Err)
	}
	return nil
}

// run carries the job on for as long as it is cheap to stay.
func (s *step) run(ctx context.Context, o runOptions) report.Run {
	if halted := job.Status(s.getenv(haltVariable)); s.inActions() && halts(halted) {
		return s.report(ctx, job.Idle(halted, "an earlier comeback step of this job is "+string(halted)))
	}
	j, err := s.prepare(ctx, o.lookup)
	if err != nil {
		return s.report(ctx, job.Refused(err))
	}
	// Outside Actions no runner is billed. A transcript cannot change by being waited for.
	stay := !s.inActions() && !o.noWait && s.in.Transcript == ""
	for {
		result := j.Run(ctx)
		if result.Status != job.Parked || !stay {
			return s.report(ctx, result)
		}
		s.log.Infof("%s", report.Run{Result: result, Drill: s.in.Drill != "", Now: s.clock.Now()}.Pause())
		if report.Countdown(ctx, s.clock, result.Parking.WakeAt, s.terminal(s.logOutput(o.asJSON))) != nil {
			return s.report(ctx, result)
		}
	}
}

// halt keeps the job's later comeback steps from starting on work that is not there.
func (a *App) halt(status job.Status) error {
	if !a.inActions() || !halts(status) {
		return nil
	}
	return actions.Files{Getenv: a.getenv}.SetEnv(actions.Value{Name: haltVariable, Text: string(status)})
}

func halts(status job.Status) bool { return status == job.Parked || status == job.Skipped }
