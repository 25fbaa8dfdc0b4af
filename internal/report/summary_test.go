package report

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/comeback-action/comeback/internal/governor"
	"github.com/comeback-action/comeback/internal/job"
	"github.com/comeback-action/comeback/internal/outcome"
)

var update = flag.Bool("update", false, "rewrite the summaries in testdata")

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func TestSummary(t *testing.T) {
	t.Parallel()
	const ticket = "3f9a1c07-k2mx7q4bzd"
	for name, run := range map[string]Run{
		"parked": {Result: job.Result{
			Status: job.Parked, Attempt: 1, Utilization: 1, Progress: job.Progress{Turns: 14, CostUSD: 1.32},
			Outcome: outcome.Outcome{Limit: outcome.LimitSession, Source: outcome.SourceAnthropic, ResetAt: noon.Add(3 * time.Hour), Evidence: "You've hit your 5-hour limit · resets 3pm (UTC)"},
			Parking: job.Parking{WakeAt: noon.Add(181 * time.Minute), How: "in a new run of docs.yml", Ticket: ticket, Green: true, RolledBack: true},
		}},
		"completed": {
			Result: job.Result{
				Status: job.Completed, Attempt: 2, Outcome: outcome.Outcome{Limit: outcome.LimitNone},
				Progress: job.Progress{Turns: 31, CostUSD: 2.9, DeniedTools: []string{"Bash", "mcp__db__query"}, Answer: "# Done\n\n</pre><b>the-secret</b>"},
			},
			Traffic: &governor.Stats{
				Requests: 18, Refused: 1, InputTokens: 500, CacheWriteTokens: 1500, CacheReadTokens: 18000, OutputTokens: 900, Held: 61 * time.Second,
				Fullness: []governor.Fullness{{Model: "[a](https://x.invalid)|<i>", Limit: "requests", Share: 0.85}},
			},
		},
		"timeout": {Result: job.Result{
			Status: job.Failed, Red: true, Attempt: 1, Err: errors.New("the job reached its timeout of 50m0s"),
			Outcome: outcome.Outcome{Limit: outcome.LimitNone, Failure: outcome.FailureOther},
			Parking: job.Parking{How: "in the next run of this job, or in a re-run", Ticket: ticket},
		}},
		"refused": {Result: job.Refused(errors.New(`input "max_wait": got "<ten>"`))},
	} {
		run.Now, run.Secrets = noon, NewSecrets("the-secret")
		path := filepath.Join("testdata", name+".md")
		if *update {
			if err := os.WriteFile(path, []byte(run.Summary()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), run.Summary()); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", path, err, diff)
		}
	}
}

func TestSummaryFitsWhatGitHubTakes(t *testing.T) {
	t.Parallel()
	long := strings.Repeat(`"`, 4<<20)
	run := Run{Now: noon, Traffic: &governor.Stats{Requests: 1}, Result: job.Result{
		Status: job.Failed, Outcome: outcome.Outcome{Failure: outcome.FailureOther, Evidence: long}, Progress: job.Progress{Answer: long},
	}}
	for range 1000 {
		run.Traffic.Fullness = append(run.Traffic.Fullness, governor.Fullness{Model: strings.Repeat("&", 5000)})
	}
	if size := len(run.Summary()); size > 1<<20 {
		t.Errorf("the summary has %d bytes, want at most 1 MiB", size)
	}
}
