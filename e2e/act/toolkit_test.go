//go:build e2e && linux

package act_test

import (
	"strings"
	"testing"
	"time"

	"github.com/comeback-action/comeback/internal/inputs"
	"github.com/comeback-action/comeback/internal/rig/anthropic"
	"github.com/comeback-action/comeback/internal/rig/hub"
	"github.com/comeback-action/comeback/internal/setup"
)

func TestTheDrillGoesRoundWithNoCredential(t *testing.T) {
	r := newRepository(t, oneJob)
	r.act.Secrets, r.reset = nil, r.clock.Now().Add(2*time.Minute)
	r.ended(r.act.Start(t, hub.Trigger{Workflow: setup.DrillFile, Event: "workflow_dispatch"}), hub.Success, "status=parked")
	r.ended(r.wake(), hub.Success, "status=completed")
	if requests := r.api.Requests(); len(requests) != 0 {
		t.Errorf("the drill called the API %d times", len(requests))
	}
	r.fallsIdle()
}

// act knows no wait timers, so the test waits for it, by the environment that each hop names.
func TestTimersBringBackAReusableWorkflow(t *testing.T) {
	example := strings.NewReplacer("npm ci", "echo set up", "anthropic_api_key", "claude_code_oauth_token", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN").
		Replace(projectFile("examples/reusable-workflow.yml"))
	r := newRepository(t, preinstalled(example))
	r.comeback("init", "--timers")
	r.turns("None are flaky.", anthropic.Bash("ls"))
	r.ended(r.act.Start(t, hub.Trigger{Workflow: jobFile}), hub.Success, "set up\n", "status=parked")

	for hops := 0; r.queued().Workflow == inputs.TimerFile; hops++ {
		hop := r.queued()
		minutes := r.Timers()[hop.Inputs[inputs.TimerInput]]
		if minutes == 0 || hops == 6 {
			t.Fatalf("hop %d waits in %v", hops+1, hop.Inputs)
		}
		r.clock.Advance(time.Duration(minutes) * time.Minute)
		r.ended(r.act.Run(t, hop.ID), hub.Success)
	}
	if late := r.clock.Now().Sub(r.reset); late < time.Minute || late > 7*time.Minute {
		t.Errorf("the job was started %v after its reset", late)
	}
	r.ended(r.act.Run(t, r.queued().ID), hub.Success, "status=completed")
	r.noTurnRepeated(2)
	r.fallsIdle()
}

func TestOnlyTheParkedLegOfAMatrixWorksAgain(t *testing.T) {
	r := newRepository(t, preinstalled(projectFile("examples/matrix.yml")))
	r.api.SetScript(func(request anthropic.Request) anthropic.Reply {
		if strings.Contains(request.LastUserText, "web/") && r.clock.Now().Before(r.reset) {
			return anthropic.SessionLimit(r.reset)
		}
		return anthropic.Text("None.")
	})
	count := func(log, status string) int { return strings.Count(log, "::set-output:: status="+status) }

	first := r.act.Start(t, hub.Trigger{Workflow: jobFile})
	r.ended(first, hub.Success)
	second := r.wake()
	r.ended(second, hub.Success)
	got := [...]int{count(first.Log, "completed"), count(first.Log, "parked"), count(second.Log, "completed"), count(second.Log, "skipped")}
	if got != [...]int{2, 1, 1, 2} {
		t.Errorf("completed and parked, then completed and skipped: %v legs, want [2 1 1 2]", got)
	}
}
