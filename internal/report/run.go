package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/comeback-action/comeback/internal/actions"
	"github.com/comeback-action/comeback/internal/clock"
	"github.com/comeback-action/comeback/internal/drill"
	"github.com/comeback-action/comeback/internal/governor"
	"github.com/comeback-action/comeback/internal/job"
	"github.com/comeback-action/comeback/internal/outcome"
	"github.com/comeback-action/comeback/internal/policy"
)

const nearlyFull = 0.8

// Run is all that there is to say of one `comeback run`.
type Run struct {
	job.Result
	Traffic       *governor.Stats // nil if the governor was off
	Drill         []drill.Finding
	ExecutionFile string
	Now           time.Time
	Secrets       Secrets
}

// Outputs is the step's outputs, and the command's JSON.
type Outputs struct {
	Status           job.Status          `json:"status"`
	LimitKind        outcome.LimitKind   `json:"limit_kind"`
	RetryAfterHours  float64             `json:"retry_after_hours"`
	ResetAt          string              `json:"reset_at"`
	FailureKind      outcome.FailureKind `json:"failure_kind"`
	LimitSource      outcome.Source      `json:"limit_source"`
	Utilization      float64             `json:"utilization"`
	Result           string              `json:"result"`
	SessionID        string              `json:"session_id"`
	Attempt          int                 `json:"attempt"`
	CostUSD          float64             `json:"cost_usd"`
	Denials          int                 `json:"permission_denials"`
	ExecutionFile    string              `json:"execution_file"`
	StructuredOutput json.RawMessage     `json:"structured_output"`
}

// Outputs returns the run's outputs, without secrets.
func (r Run) Outputs() Outputs {
	o := Outputs{
		Status: r.Status, LimitKind: r.Outcome.Limit, RetryAfterHours: policy.Hours(r.Decision.RetryAfter), ResetAt: clock.RFC3339(r.Outcome.ResetAt),
		FailureKind: r.Outcome.Failure, LimitSource: cmp.Or(r.Outcome.Source, outcome.SourceUnknown), Utilization: math.Round(r.utilization()*1e3) / 1e3,
		Result: r.Secrets.Mask(r.Progress.Answer), SessionID: r.Progress.SessionID, Attempt: r.Attempt,
		CostUSD: math.Round(r.Progress.CostUSD*1e6) / 1e6, Denials: len(r.Progress.DeniedTools), ExecutionFile: r.ExecutionFile,
	}
	if structured := []byte(r.Secrets.Mask(string(r.Progress.StructuredOutput))); json.Valid(structured) {
		o.StructuredOutput = structured
	}
	return o
}

// Values returns the outputs as the runner takes them.
func (o Outputs) Values() []actions.Value {
	decimal := func(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
	return []actions.Value{
		{Name: "status", Text: string(o.Status)},
		{Name: "limit_kind", Text: string(o.LimitKind)},
		{Name: "retry_after_hours", Text: decimal(o.RetryAfterHours)},
		{Name: "reset_at", Text: o.ResetAt},
		{Name: "failure_kind", Text: string(o.FailureKind)},
		{Name: "limit_source", Text: string(o.LimitSource)},
		{Name: "utilization", Text: decimal(o.Utilization)},
		{Name: "result", Text: o.Result},
		{Name: "session_id", Text: o.SessionID},
		{Name: "attempt", Text: strconv.Itoa(o.Attempt)},
		{Name: "cost_usd", Text: decimal(o.CostUSD)},
		{Name: "permission_denials", Text: strconv.Itoa(o.Denials)},
		{Name: "execution_file", Text: o.ExecutionFile},
		{Name: "structured_output", Text: string(o.StructuredOutput)},
	}
}

// Announce ends the log with the warnings, and with what became of the job.
func (r Run) Announce(log *Log) {
	for _, warning := range r.warnings() {
		log.Warnf("%s", warning)
	}
	message := strings.Join(slices.DeleteFunc([]string{r.verdict(), r.cause(), r.advice()}, isEmpty), "\n")
	switch {
	case r.Red:
		log.Errorf("%s", message)
	case r.Status == job.Completed && r.Note == "":
		log.Infof("%s", message)
	default:
		log.Noticef("%s", r.verdict())
	}
}

// Pause says why a job that stays on this machine is waiting.
func Pause(r job.Result, now time.Time) string {
	return fmt.Sprintf("Stopped by %s. Waiting until %s.", Headline(r.Outcome), clock.When(r.Parking.WakeAt, now))
}

// verdict says in a few sentences, all of them comeback's own, what became of the job.
func (r Run) verdict() string {
	stopped := "Stopped by " + Headline(r.Outcome) + "."
	if r.Err != nil && !r.Outcome.Limited() {
		stopped = "Stopped."
	}
	var sentences []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	switch {
	case r.Note != "":
		say("Nothing to do: %s.", r.Note)
	case r.Status == job.Completed && r.Attempt > 1:
		say("Completed, on attempt %d.", r.Attempt)
	case r.Status == job.Completed:
		say("Completed.")
	case r.Status == job.Parked:
		say("%s The job is parked, and resumes at %s, %s.", stopped, clock.When(r.Parking.WakeAt, r.Now), r.Parking.How)
	case r.Parking.How != "":
		say("%s The work is saved, and goes on %s.", stopped, r.Parking.How)
	case r.Decision.GivenUp != "":
		say("%s comeback has given up, because %s.", stopped, r.Decision.GivenUp)
	case r.Outcome.Limited():
		say("%s Nothing will start the job again; another try makes sense at %s.", stopped, clock.When(r.Now.Add(r.Decision.RetryAfter), r.Now))
	case r.Err == nil:
		say("%s", stopped)
	}
	switch {
	case r.Status != job.Parked:
	case r.Parking.RolledBack:
		say("The workspace is back as this step found it.")
	case r.Red && r.Decision.Alarm != "":
		say("This run fails because %s.", r.Decision.Alarm)
	case r.Red:
		say("Until then this step fails, so that nothing passes on unfinished work.")
	}
	return strings.Join(sentences, " ")
}

// cause is the error, in the words of whoever gave it.
func (r Run) cause() string {
	if r.Err != nil {
		return r.Err.Error()
	}
	return r.Outcome.Evidence
}

func (r Run) advice() string {
	if r.Err != nil {
		return ""
	}
	return Advice(r.Outcome)
}

func (r Run) warnings() []string {
	var warnings []string
	if share := r.utilization(); share >= nearlyFull && !r.Outcome.Limited() {
		warnings = append(warnings, fmt.Sprintf("A limit was %.0f%% used. The next job may meet it.", share*100))
	}
	if denied := r.Progress.DeniedTools; len(denied) > 0 {
		counts := map[string]int{}
		for _, tool := range denied {
			counts[tool]++
		}
		var tools []string
		for _, tool := range slices.Sorted(maps.Keys(counts)) {
			tools = append(tools, fmt.Sprintf("%s (%d)", tool, counts[tool]))
		}
		warnings = append(warnings, "Claude was denied tools, so its work may be incomplete: "+strings.Join(tools, ", ")+
			". Allow them with --allowedTools or --permission-mode.")
	}
	if r.Truncated {
		warnings = append(warnings, fmt.Sprintf("The answer is longer than %d MiB, so result is cut short and structured_output is empty. execution_file has all of it.", outcome.MaxResult>>20))
	}
	if r.Status == job.Completed && r.Progress.Patch != "" {
		warnings = append(warnings, "Earlier work conflicted with the branch, and was handed to Claude as a patch. Check that it is all there.")
	}
	return warnings
}

func (r Run) utilization() float64 {
	if r.Traffic == nil {
		return r.Utilization
	}
	return max(r.Utilization, r.Traffic.Utilization())
}

func isEmpty(text string) bool { return text == "" }
