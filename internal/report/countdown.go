package report

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/comeback-action/comeback/internal/clock"
)

// Countdown waits until a time. On a terminal, which may be nil, it keeps one line up to date.
// It reads the wall clock at each step, so a laptop that slept through the reset is not late.
func Countdown(ctx context.Context, c clock.Clock, until time.Time, terminal io.Writer) error {
	step := time.Minute
	if terminal != nil {
		step = time.Second
		defer fmt.Fprint(terminal, "\r\x1b[K")
	}
	for {
		left := until.Round(0).Sub(c.Now())
		if left <= 0 {
			return nil
		}
		if terminal != nil {
			fmt.Fprintf(terminal, "\r\x1b[KResuming in %s. Ctrl-C leaves the job parked.", clock.Span(left))
		}
		if err := c.Sleep(ctx, min(step, left)); err != nil {
			return err
		}
	}
}
