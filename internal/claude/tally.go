package claude

import (
	"slices"

	"github.com/comeback-action/comeback/internal/outcome"
)

// tally adds a script's calls of claude up to one run.
type tally struct {
	limited *outcome.Run // the first call to meet a limit
	last    *outcome.Run
	turns   int
	costs   map[string]float64 // by session, since a resumed call reports its whole conversation
	quotes  []string           // successful answers that read like errors

	// A script that captures a call's output would hide these.
	deniedTools, failedServers []string
	utilization                float64
}

// add records a call that has ended. One that prints has asked the model, unlike `claude --version`.
func (t *tally) add(call outcome.Run, prints bool) {
	if t.costs == nil {
		t.costs = map[string]float64{}
	}
	t.last = &call
	t.turns += call.Transcript.Turns
	t.costs[call.Transcript.SessionID] = max(t.costs[call.Transcript.SessionID], call.Transcript.CostUSD)
	t.deniedTools, t.failedServers = union(t.deniedTools, call.Transcript.DeniedTools), union(t.failedServers, call.Transcript.FailedMCPServers)
	t.utilization = max(t.utilization, call.Transcript.Utilization)

	switch o := classify(call); {
	case o.Limited() && t.limited == nil:
		t.limited = &call
	case o.Succeeded() && prints:
		if call.Transcript.Turns == 0 {
			t.turns++ // the text format shows no turns
		}
		if misread := classify(outcome.Run{Transcript: call.Transcript, ExitCode: 1}); misread.Failure != outcome.FailureOther {
			t.quotes = append(t.quotes, misread.Evidence)
		}
	}
}

// verdict returns the script's run. own holds the script's own output and exit code.
func (t *tally) verdict(own outcome.Run, stopped bool) outcome.Run {
	run := own
	switch o := classify(own); {
	case stopped && t.limited != nil:
		run = *t.limited
	case own.ExitCode == 0, slices.Contains(t.quotes, o.Evidence):
		run.Transcript = withoutErrors(own.Transcript)
	case !stopped && o.Failure == outcome.FailureOther && t.last != nil && t.last.ExitCode != 0:
		// The script may have captured the error that ended it.
		if own.Transcript.Empty || classify(*t.last).Failure != outcome.FailureOther {
			run.Transcript = t.last.Transcript
		}
	}
	if t.last != nil {
		run.Transcript.Turns, run.Transcript.CostUSD = t.turns, 0
		for _, cost := range t.costs {
			run.Transcript.CostUSD += cost
		}
		run.Transcript.DeniedTools = union(run.Transcript.DeniedTools, t.deniedTools)
		run.Transcript.FailedMCPServers = union(run.Transcript.FailedMCPServers, t.failedServers)
		run.Transcript.Utilization = max(run.Transcript.Utilization, t.utilization)
	}
	return run
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// withoutErrors keeps what the outputs need of a script that survived, or only quoted, the errors it printed.
func withoutErrors(t outcome.Transcript) outcome.Transcript {
	return outcome.Transcript{
		SessionID: t.SessionID, Model: t.Model, Result: t.Result, StructuredOutput: t.StructuredOutput, Truncated: t.Truncated,
		Turns: t.Turns, CostUSD: t.CostUSD, Utilization: t.Utilization, Retries: t.Retries, RetryTime: t.RetryTime,
		DeniedTools: t.DeniedTools, FailedMCPServers: t.FailedMCPServers,
	}
}
