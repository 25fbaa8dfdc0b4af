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
	// The step joins the job that its leg has been working on, or else the one that the run has come for.
	if other, ok := first(tickets,
		func(other Ticket) bool { return other.Seat.Leg == c.Seat.Leg && other.Run == c.Run },
		func(other Ticket) bool { return other.Live() && c.tiedTo(other, tickets) },
	); ok {
		t.Origin = other.Origin
	}
	for _, other := range tickets {
		// A new push to a pull request keeps the comment that the last one began.
		if other.Seat.Step == c.Seat.Step && other.Target.Thread.Number == c.Target.Thread.Number && other.News.Comment != 0 {
			t.News.Comment = other.News.Comment
		}
	}
	return t
}

// tiedTo reports whether a ticket belongs to the very job that this leg of this run is carrying on.
// GitHub cannot re-run a chosen few, so the waker's re-run for one leg may take others along.
func (c Claimant) tiedTo(t Ticket, tickets []Ticket) bool {
	return t.Seat.Leg == c.Seat.Leg && (c.wokenFor(t) || t.Live() && t.Run.ID == c.Run.ID ||
		c.Run.Attempt > 1 && t.wasHeldBy(c.Run.ID) && slices.ContainsFunc(tickets, c.wokenFor))
}
