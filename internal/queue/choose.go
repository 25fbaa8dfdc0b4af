package queue

import (
	"slices"
	"time"
)

// DispatchWindow is how long after a dispatch its run can appear. Until then, no answer does not mean no run.
const DispatchWindow = 5 * time.Minute

// DispatchLead allows for GitHub stamping a run in whole seconds, by a clock that is not quite ours.
const DispatchLead = 5 * time.Second

// Claimant is a step that is about to start work.
type Claimant struct {
	Seat   Seat
	Target Target
	Run    RunRef
	// Text is the prompt or the script.
	Text string
	// Keyed says that the slot is a key, which names the work whatever its text.
	Keyed bool
	// Dispatched is when the run was created, if a workflow_dispatch created it.
	Dispatched time.Time
}

// Verdict is what a step should do.
type Verdict int

// The verdicts.
const (
	// Fresh starts the job from nothing.
	Fresh Verdict = iota
	// Resume takes the ticket.
	Resume
	// Contend resumes only if the run that holds the ticket has ended.
	Contend
	// Replay puts back what this step completed before a later step of the job parked.
	Replay
	// Skip does nothing: another run has or had the work.
	Skip
)

// Choice is a verdict and the ticket that it is about.
type Choice struct {
	Verdict Verdict
	Ticket  Ticket
	// Answers is the ticket's wake that started this run, if one did.
	Answers string
}

// Choose says what a step should do, given the tickets, oldest first. It is pure.
// The surest sign comes first: what this very run was started for, and only then the slot.
func (c Claimant) Choose(tickets []Ticket) Choice {
	if t, ok := c.calledFor(tickets); ok {
		return c.claim(t)
	}
	if t, ok := c.endedBefore(tickets); ok {
		switch {
		case t.End.Replayable:
			return Choice{Verdict: Replay, Ticket: t}
		case t.End.Reason == Completed && t.Run.ID == c.Run.ID:
			// The job broke off after this step, and the work went with its runner.
			return Choice{Verdict: Fresh}
		}
		return Choice{Verdict: Skip, Ticket: t}
	}
	if t, ok := c.sameWork(tickets); ok {
		return c.claim(t)
	}
	if t, ok := c.completedEarlier(tickets); ok {
		return Choice{Verdict: Replay, Ticket: t}
	}
	if t, ok := c.bystander(tickets); ok {
		return Choice{Verdict: Skip, Ticket: t}
	}
	return Choice{Verdict: Fresh}
}

// claim says what to do with a ticket that is this step's.
func (c Claimant) claim(t Ticket) Choice {
	wake, _ := c.answers(t)
	choice := Choice{Verdict: Resume, Ticket: t, Answers: wake.ID}
	switch {
	case t.State == Running:
		choice.Verdict = Contend
	case t.State == Ended && t.Run == c.Run:
		// Two steps inside one composite action share their name, and the first has just finished.
		return Choice{Verdict: Fresh}
	case t.State == Ended:
		choice.Verdict = Skip
	}
	return choice
}

// calledFor finds the ticket that this step was woken for, or that an earlier attempt of its run left.
func (c Claimant) calledFor(tickets []Ticket) (Ticket, bool) {
	thisStep := func(t Ticket) bool { return t.Seat.Step == c.Seat.Step }
	return first(tickets,
		func(t Ticket) bool { w, ok := c.answers(t); return thisStep(t) && ok && w.Run == c.Run },
		func(t Ticket) bool { return thisStep(t) && c.wokenFor(t) && t.State == Waking },
		func(t Ticket) bool { return thisStep(t) && c.wokenFor(t) && t.State == Parked },
		func(t Ticket) bool { return thisStep(t) && c.wokenFor(t) },
		func(t Ticket) bool { return thisStep(t) && t.Live() && t.Run.ID == c.Run.ID },
	)
}

// endedBefore finds this step's ended ticket, if the run is here to carry on that same job.
// It has come for a later step, or the waker's re-run of some other leg has taken this one along.
func (c Claimant) endedBefore(tickets []Ticket) (Ticket, bool) {
	along := c.Run.Attempt > 1 && slices.ContainsFunc(tickets, c.wokenFor)
	for _, tie := range tickets {
		tied := c.wokenFor(tie) || tie.Live() && tie.Run.ID == c.Run.ID || along && tie.wasHeldBy(c.Run.ID)
		if tie.Seat.Leg != c.Seat.Leg || !tied {
			continue
		}
		for _, t := range slices.Backward(tickets) {
			if t.Seat.Step == c.Seat.Step && t.Origin == tie.Origin && !t.Live() && t.Run != c.Run &&
				(t.End.Replayable || along && tie.Seat.Step == c.Seat.Step) {
				return t, true
			}
		}
	}
	return Ticket{}, false
}

// sameWork finds a live ticket with this step's slot and text.
func (c Claimant) sameWork(tickets []Ticket) (Ticket, bool) {
	same := func(t Ticket) bool { return t.Live() && t.Seat.Slot == c.Seat.Slot && (c.Keyed || c.sameText(t)) }
	return first(tickets, func(t Ticket) bool { return same(t) && t.State != Running }, same)
}

// completedEarlier finds this step's finished work, if a later step of this job will meet its own ticket by the slot.
func (c Claimant) completedEarlier(tickets []Ticket) (Ticket, bool) {
	for _, later := range tickets {
		if later.Seat.Series != c.Seat.Series || later.Seat.Step == c.Seat.Step || !later.Live() {
			continue
		}
		for _, done := range slices.Backward(tickets) {
			if done.Seat.Step == c.Seat.Step && done.Origin == later.Origin && done.End.Replayable && c.sameText(done) {
				return done, true
			}
		}
	}
	return Ticket{}, false
}

// bystander finds the ticket that this run was dispatched for, if that leaves nothing for this leg to do.
// A re-run has no bystanders: it starts only jobs that have yet to succeed.
func (c Claimant) bystander(tickets []Ticket) (cause Ticket, found bool) {
	for _, t := range tickets {
		ours := t.Seat.Leg == c.Seat.Leg
		if ours && t.Run == c.Run {
			return Ticket{}, false
		}
		if wake, woken := c.answers(t); woken && wake.Method == Dispatch {
			if ours && t.Live() {
				return Ticket{}, false
			}
			cause, found = t, true
		}
	}
	return cause, found
}

// answers returns the ticket's wake that started this run. A dispatch whose reply was lost, or has yet
// to be recorded, is answered by any run that looks just like the one it asked for. It stays so after
// one has taken it, or the run that it really made would start the finished work afresh.
func (c Claimant) answers(t Ticket) (Wake, bool) {
	return first(t.Wakes,
		func(w Wake) bool { return w.Run == c.Run },
		func(w Wake) bool {
			return !w.Confirmed() && w.Method == Dispatch && c.Run.Attempt == 1 && t.Seat.Call == c.Seat.Call &&
				!c.Dispatched.Before(w.At.Add(-DispatchLead)) && c.Dispatched.Before(w.At.Add(DispatchWindow))
		},
	)
}

func (c Claimant) wokenFor(t Ticket) bool {
	_, woken := c.answers(t)
	return woken
}

func (c Claimant) sameText(t Ticket) bool { return t.Prompt == digest(t.ID, c.Text) }

// NewTicket returns the ticket that this step would store for a job that it started fresh.
func (c Claimant) NewTicket(tickets []Ticket) Ticket {
	t := Ticket{Format: Format, ID: c.Seat.idPrefix() + Nonce(), Seat: c.Seat, Origin: c.Run.ID, Run: c.Run, Target: c.Target, Attempt: 1}
	t.Prompt = digest(t.ID, c.Text)
	for _, other := range tickets {
		if other.Seat.Leg == c.Seat.Leg && other.Run == c.Run {
			t.Origin = other.Origin
		}
		// A new push to a pull request keeps the comment that the last one began.
		if other.Seat.Step == c.Seat.Step && other.Target.Thread.Number == c.Target.Thread.Number && other.News.Comment != 0 {
			t.News.Comment = other.News.Comment
		}
	}
	return t
}

// first returns the first item that passes the first test that any item passes.
func first[T any](items []T, tests ...func(T) bool) (found T, ok bool) {
	for _, test := range tests {
		if i := slices.IndexFunc(items, test); i >= 0 {
			return items[i], true
		}
	}
	return found, false
}
