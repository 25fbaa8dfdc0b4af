package queue

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/comeback-action/comeback/internal/outcome"
	"github.com/comeback-action/comeback/internal/policy"
)

const (
	maxStrikes = 3
	// A run that starts late must still find the wake that it answers.
	keptWakes = 8
)

// Together is how early a ticket may be woken, to share a run with one that is due. It is the span of the jitter.
const Together = time.Minute

// ErrIllegalMove means that the ticket is in no state for the move.
var ErrIllegalMove = errors.New("illegal move")

// Move is an event in a ticket's life.
type Move interface{ allowed(Ticket) bool }

// Park is a run putting the job down.
type Park struct {
	Run     RunRef
	At      time.Time
	WakeAt  time.Time
	Limit   outcome.LimitKind
	History policy.History
	// Stale says why the job is stale, if it is.
	Stale string
	// Trouble is anything else that a person should hear of.
	Trouble string
	// Setback says what went wrong, if this try counts as a strike.
	Setback string
}

// Rouse is a waker claiming the right to start the job, before it calls GitHub.
type Rouse struct{ Wake Wake }

// Answer records the run that a wake started. The run may have been quicker than the waker.
type Answer struct {
	Wake string
	Run  RunRef
}

// Retract takes back a wake that started nothing, through no fault of the job.
type Retract struct{ Wake string }

// Take is a run picking the job up. Answers is the wake that started the run, if one did.
type Take struct {
	Run     RunRef
	Seat    Seat
	Target  Target
	Answers string
}

// Finish is the run that holds the job ending it.
type Finish struct {
	Run     RunRef
	History policy.History
	End     End
}

// Strike is a try that came to nothing: its run ended without a word, or GitHub refused to start one.
type Strike struct {
	At  time.Time
	Why string
	// Pause puts off the next try.
	Pause time.Duration
	// Unstarted says that the wake certainly made no run, so that none is taken for its answer.
	Unstarted bool
}

// Follow parks a job, at no strike, until the ticket that cut its run short wakes. See [Snapshot.Leader].
type Follow struct{ WakeAt time.Time }

// Drop ends the job from outside.
type Drop struct{ End End }

// Tell records where people have been told.
type Tell struct {
	Comment int64
	Issue   int
	// Trouble is the trouble that they now know of.
	Trouble string
}

func (m Park) allowed(t Ticket) bool    { return t.heldBy(m.Run) }
func (m Finish) allowed(t Ticket) bool  { return t.heldBy(m.Run) }
func (m Rouse) allowed(t Ticket) bool   { return t.Due(m.Wake.At.Add(Together)) }
func (m Answer) allowed(t Ticket) bool  { return t.wakeIndex(m.Wake) >= 0 }
func (m Retract) allowed(t Ticket) bool { return t.State == Waking && t.LastWake().ID == m.Wake }
func (Take) allowed(t Ticket) bool      { return t.State == Parked || t.State == Waking }
func (m Strike) allowed(t Ticket) bool {
	return t.State == Waking || t.State == Running && !m.Unstarted
}
func (Follow) allowed(t Ticket) bool { return t.InFlight() }
func (Drop) allowed(t Ticket) bool   { return t.Live() }
func (Tell) allowed(Ticket) bool     { return true }

// Next returns the ticket after a move. It is pure, and it is the only place where a ticket's state changes.
func (t Ticket) Next(move Move) (Ticket, error) {
	if !move.allowed(t) {
		return t, fmt.Errorf("%w: ticket %s is %s", ErrIllegalMove, t.ID, t.Standing())
	}
	t.Wakes = slices.Clone(t.Wakes)
	switch m := move.(type) {
	case Park:
		t.State, t.WakeAt, t.Limit, t.History = Parked, m.WakeAt, m.Limit, m.History
		if m.Trouble != "" {
			t.News.Trouble = m.Trouble
		} else if m.Stale != "" && !t.News.Stale {
			t.News.Trouble = "stale: " + m.Stale
		}
		t.News.Stale = m.Stale != ""
		if m.Setback != "" {
			return t.struck(m.At, m.Setback), nil
		}
		t.Strikes = 0
	case Rouse:
		m.Wake.Due = t.WakeAt
		t.State, t.Wakes = Waking, last(append(t.Wakes, m.Wake), keptWakes)
	case Answer:
		wake := &t.Wakes[t.wakeIndex(m.Wake)]
		wake.Run, wake.Guessed = m.Run, false
	case Retract:
		t.State, t.Wakes = Parked, t.Wakes[:len(t.Wakes)-1]
	case Take:
		if t.Run.ID != m.Run.ID {
			t.Earlier = last(append(slices.Clone(t.Earlier), t.Run.ID), keptWakes)
		}
		t.State, t.Run, t.Seat, t.Target = Running, m.Run, m.Seat, m.Target
		t.Attempt++
		if i := t.wakeIndex(m.Answers); i >= 0 && t.Wakes[i].Run.ID == 0 {
			t.Wakes[i].Run, t.Wakes[i].Guessed = m.Run, true
		}
	case Finish:
		t.History = m.History
		return t.ended(m.End), nil
	case Strike:
		t.State = Parked
		if m.Unstarted {
			t.Wakes = t.Wakes[:len(t.Wakes)-1]
		}
		if m.Pause > 0 {
			t.WakeAt = m.At.Add(m.Pause)
		}
		return t.struck(m.At, m.Why), nil
	case Follow:
		t.State, t.WakeAt = Parked, m.WakeAt
	case Drop:
		return t.ended(m.End), nil
	case Tell:
		t.News = t.News.told(m)
	}
	return t, nil
}

func (t Ticket) struck(at time.Time, why string) Ticket {
	if t.Strikes++; t.Strikes < maxStrikes {
		return t
	}
	return t.ended(End{At: at, Reason: GivenUp, Detail: fmt.Sprintf("%d tries came to nothing; the last time, %s", t.Strikes, why)})
}

func (t Ticket) ended(end End) Ticket {
	t.State, t.End, t.News.Trouble = Ended, end, ""
	if end.Reason == Failed || end.Reason == GivenUp {
		t.News.Trouble = t.Standing()
	}
	return t
}

func (n News) told(m Tell) News {
	if m.Comment != 0 {
		n.Comment = m.Comment
	}
	if m.Issue != 0 {
		n.Issue = m.Issue
	}
	if m.Trouble == n.Trouble {
		n.Trouble = ""
	}
	return n
}

// heldBy is also true of a new ticket, which only the run that made it can know of.
func (t Ticket) heldBy(run RunRef) bool {
	return t.Run == run && (t.State == Running || t.State == "")
}

func (t Ticket) wakeIndex(id string) int {
	return slices.IndexFunc(t.Wakes, func(w Wake) bool { return w.ID == id })
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
