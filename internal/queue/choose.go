package queue

import "slices"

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
	if done, _, ok := c.completedEarlier(tickets, func(later, _ Ticket) bool { return c.tiedTo(later, tickets) }); ok {
		return Choice{Verdict: Replay, Ticket: done}
	}
	if t, ok := c.endedBefore(tickets); ok {
		return c.revisit(t)
	}
	if t, ok := c.sameWork(tickets); ok {
		return c.claim(t)
	}
	bySlot := func(later, done Ticket) bool {
		return later.Live() && later.Seat.Series == c.Seat.Series && c.sameText(done)
	}
	if done, later, ok := c.completedEarlier(tickets, bySlot); ok {
		if later.State == Running {
			return Choice{Verdict: Contend, Ticket: later}
		}
		return Choice{Verdict: Replay, Ticket: done}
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

// endedBefore finds this step's last ticket of an earlier attempt, if it has ended and the waker has only taken this leg along.
func (c Claimant) endedBefore(tickets []Ticket) (Ticket, bool) {
	for _, t := range slices.Backward(tickets) {
		if t.Seat.Step == c.Seat.Step && t.Run != c.Run && c.tiedTo(t, tickets) {
			return t, !t.Live()
		}
	}
	return Ticket{}, false
}

// revisit says what to do about that ticket. Only a person's re-run starts an ended job afresh.
func (c Claimant) revisit(t Ticket) Choice {
	switch {
	case t.End.Reason != Completed || t.Run.ID != c.Run.ID:
		return Choice{Verdict: Skip, Ticket: t}
	case t.End.Replayable:
		return Choice{Verdict: Replay, Ticket: t}
	}
	// The job broke off after this step, and the work went with its runner.
	return Choice{Verdict: Fresh}
}

// sameWork finds a live ticket with this step's slot and text.
func (c Claimant) sameWork(tickets []Ticket) (Ticket, bool) {
	same := func(t Ticket) bool { return t.Live() && t.Seat.Slot == c.Seat.Slot && (c.Keyed || c.sameText(t)) }
	return first(tickets, func(t Ticket) bool { return same(t) && t.State != Running }, same)
}

// completedEarlier finds this step's finished work, and a ticket of a later step of that job which this run will meet.
func (c Claimant) completedEarlier(tickets []Ticket, meets func(later, done Ticket) bool) (done, later Ticket, ok bool) {
	for _, done := range slices.Backward(tickets) {
		if done.Seat.Step != c.Seat.Step || !done.End.Replayable || done.Run == c.Run {
			continue
		}
		for _, later := range tickets {
			if later.Origin == done.Origin && later.Seat.Leg == c.Seat.Leg && later.Seat.Step != c.Seat.Step && meets(later, done) {
				return done, later, true
			}
		}
	}
	return Ticket{}, Ticket{}, false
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

// first returns the first item that passes the first test that any item passes.
func first[T any](items []T, tests ...func(T) bool) (found T, ok bool) {
	for _, test := range tests {
		if i := slices.IndexFunc(items, test); i >= 0 {
			return items[i], true
		}
	}
	return found, false
}
