package parking

import (
	"context"

	"github.com/comeback-action/comeback/internal/clock"
	"github.com/comeback-action/comeback/internal/job"
	"github.com/comeback-action/comeback/internal/policy"
)

// Off keeps nothing: every run starts fresh, and a limit is only named.
type Off struct{ Clock clock.Clock }

// Claim starts the job from nothing.
func (k Off) Claim(context.Context) (job.Claim, error) {
	return job.Claim{Attempt: 1, History: policy.Begin(k.Clock.Now())}, nil
}

// Park arranges nothing, so the run fails.
func (Off) Park(context.Context, job.Result) (job.Parking, error) { return job.Parking{}, nil }

// End has nothing to record.
func (Off) End(context.Context, job.Result) error { return nil }
