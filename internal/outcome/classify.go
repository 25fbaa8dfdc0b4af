package outcome

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// sessionLength is the longest that a session window can have left, with room for rounding.
const sessionLength = 5*time.Hour + 30*time.Minute

// Classify says how a run ended. It looks at the run's final error only: never at a tool's
// result, a warning, an error that the run survived or a successful answer.
// The zone of now is that of a time which names none.
func Classify(run Run, now time.Time) Outcome {
	f := run.finalFault()
	if f == nil {
		return Outcome{Limit: LimitNone, Source: SourceUnknown}
	}
	o := f.outcome(now)
	if run.Refusal != nil {
		o = run.Refusal.sharpen(o, f.status(), now)
	}
	return o
}

// finalFault returns the error that ended the run, or nil if it succeeded.
func (run Run) finalFault() *Fault {
	t := run.Transcript
	exitFailed := !run.ExitUnknown && run.ExitCode != 0
	failed := exitFailed || run.ExitUnknown && t.LogFailed
	unfinished := t.Stage == StageStarted || t.Stage == StagePartial && run.ExitUnknown

	var f Fault
	switch {
	case t.Error != nil:
		f = *t.Error
		// An SDK or an action may print an error that the result leaves out.
		if _, known := lookUp(f.message()); !known || f.Text == "" {
			if text, ok := lastError(t.Tail); ok {
				f.Text = text
			}
		}
	case failed || unfinished:
		text, known := lastError(t.Tail)
		if !known && t.Rejection != nil {
			text, f.Status = "", 429
		}
		if !known && t.Stage == StageFinished && opensAsError(t.Result) {
			text = clip(t.Result, maxMessage)
		} else if !known && t.Rejection == nil {
			return &Fault{Text: cmp.Or(text, run.silence(unfinished)), Codes: []string{unrecognised}}
		}
		f.Text = text
	case run.ExitUnknown && t.Empty:
		f.Text = "There was no output."
	case run.ExitUnknown && t.Stage == StageText:
		text, ok := bareError(t.Tail)
		if !ok {
			return nil
		}
		f.Text = text
	default:
		return nil
	}
	// The event knows of a second window, but may be about an earlier request.
	if f.Quota == nil || t.Rejection != nil && t.Rejection.ResetAt.After(f.Quota.ResetAt) {
		f.Quota = t.Rejection
	}
	return &f
}

// unrecognised is the code of a fault whose text is only evidence, and is not to be looked up.
const unrecognised = "unrecognised"

// silence describes a failure that left no message.
func (run Run) silence(unfinished bool) string {
	if unfinished {
		return "The output ends before the result."
	}
	return fmt.Sprintf("Exit code %d, with no error message.", run.ExitCode)
}

// outcome applies the rules to one error.
func (f *Fault) outcome(now time.Time) Outcome {
	w := f.message()
	v, _ := lookUp(w)
	text := plain(f.Text)
	o := Outcome{Limit: LimitNone, Source: SourceUnknown, Evidence: cmp.Or(text, f.summary())}
	if v.limit == "" {
		o.Failure = v.failure
		return o
	}

	o.Limit, o.Source = v.limit, sourceOf(w)
	if w.has(beijingRelay) {
		now = now.In(time.FixedZone("", 8*60*60))
	}
	o.ResetAt = statedReset(text, now, v.limit)
	o.Subscription = (o.Limit == LimitSpendCap || o.Limit == LimitCredit) && w.has(planWording)
	if o.Subscription && !o.ResetAt.IsZero() && o.ResetAt.Sub(now) <= sessionLength {
		o.Limit = someWindow // credits are spent, but it is the plan's window that reopens so soon
	}
	if o.Limit == LimitModel {
		o.Family = namedFamily(text)
	}
	if f.Quota != nil && v.limit != LimitOverloaded {
		f.Quota.decide(&o, v.limit)
	}
	if o.Limit == someWindow {
		o.Limit = LimitSession
		if !o.ResetAt.IsZero() && o.ResetAt.Sub(now) > sessionLength {
			o.Limit = LimitWeekly
		}
	}
	o.Subscription = o.Subscription && (o.Limit == LimitSpendCap || o.Limit == LimitCredit)
	return o
}

// summary stands for the text of a fault that has none.
func (f *Fault) summary() string {
	switch {
	case f.Quota != nil:
		return strings.TrimSpace("rejected: " + f.Quota.Claim)
	case f.Status != 0:
		return fmt.Sprintf("HTTP %d", f.Status)
	}
	return "The result is an error without a message (" + strings.Join(f.Codes, ", ") + ")."
}

// decide lets a subscription's own record outrank the wording.
func (q *Quota) decide(o *Outcome, worded LimitKind) {
	o.Source, o.Subscription = SourceAnthropic, true
	if !q.ResetAt.IsZero() {
		o.ResetAt = q.ResetAt
	}
	scope, weekly := strings.CutPrefix(q.Claim, "seven_day")
	switch {
	case q.Claim == "five_hour":
		o.Limit, o.Family = LimitSession, ""
	case q.Claim == "seven_day":
		o.Limit, o.Family = LimitWeekly, ""
	case weekly && wordsOf(scope).has(knownFamilies):
		o.Limit, o.Family = LimitModel, ModelFamily(scope)
	case worded == LimitModel:
	case weekly:
		o.Limit = LimitWeekly
	case worded == LimitAPIRate:
		o.Limit = someWindow
	default:
		o.Limit = worded
	}
}
