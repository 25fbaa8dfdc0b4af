package outcome

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func FuzzReader(f *testing.F) {
	for _, output := range []string{wholeRun, actionsLog(start + errorResult(sessionText)), "[\n  " + rejected("five_hour", time.Hour, "") + ",\n" + apiError(sessionText, "null") + "]"} {
		f.Add(output, uint8(3))
	}
	f.Fuzz(func(t *testing.T, output string, size uint8) {
		whole, _ := feed(output, len(output)+1)
		chunked, _ := feed(output, int(size)+1)
		if diff := cmp.Diff(whole, chunked); diff != "" {
			t.Errorf("the chunks matter (-whole +chunked):\n%s", diff)
		}
		if o := failed(t, output); o.Succeeded() || o.Evidence == "" {
			t.Errorf("exit 1 gave %+v", o)
		}
	})
}

func FuzzMessage(f *testing.F) {
	for _, texts := range messages {
		for _, text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, o := range []Outcome{failed(t, errorResult(text)), refusal(429, text, "retry-after", text).Outcome()} {
			if o.Limited() == (o.Failure != "") || o.Limit == someWindow || !o.Limited() && !o.ResetAt.IsZero() {
				t.Errorf("got %+v", o)
			}
		}
	})
}

func FuzzReset(f *testing.F) {
	for _, text := range []string{"Mon 3:04pm (Asia/Tokyo)", "Jan 2, 2028 at 9am UTC+8", "2026-09-15T23:00:00Z", "in 2h 30m", "1789484400"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at := statedReset(plain("resets "+text), now, LimitWeekly)
		if _, err := at.MarshalJSON(); err != nil {
			t.Errorf("%v cannot go into a ticket: %v", at, err)
		}
	})
}
