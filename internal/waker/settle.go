package waker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/comeback-action/comeback/internal/github"
	"github.com/comeback-action/comeback/internal/queue"
)

const (
	// Long enough for a person to notice an ending and recover the work.
	keepEnded = 7 * 24 * time.Hour
	// One push, and a command line of modest length.
	maxExpiredRefs = 1000
)

// settle checks each ticket in flight against GitHub's record, and parks it again if its run is no more.
func (t *tick) settle(ctx context.Context) {
	for _, ticket := range t.snapshot.Tickets {
		if !ticket.InFlight() || t.rateLimited() {
			continue
		}
		move, err := t.judge(ctx, ticket)
		t.fault(err)
		if move == nil {
			continue
		}
		if moved, ok := t.move(ctx, move, ticket); ok && moved[0].Live() {
			t.Log.Infof("Ticket %s (%s) is parked again: no run is working on it.", ticket.ID, ticket.Name())
		}
	}
}

// judge returns the move that a ticket in flight calls for, or nil while a run may yet report.
func (t *tick) judge(ctx context.Context, ticket queue.Ticket) (queue.Move, error) {
	now, wake := t.Clock.Now(), ticket.LastWake()
	mayYetAppear := ticket.State == queue.Waking && now.Sub(wake.At) < queue.DispatchWindow
	awaited := ticket.Run
	if ticket.State == queue.Waking {
		awaited = wake.Run
	}
	if awaited.ID == 0 {
		if mayYetAppear {
			return nil, nil
		}
		return t.judgeUnanswered(ctx, ticket)
	}
	run, err := t.run(ctx, awaited.ID)
	switch {
	case err != nil:
		return nil, err
	case run.Outlived(awaited.Attempt), run.ID == 0 && !mayYetAppear:
		if leader, ok := t.snapshot.Leader(awaited, ticket.Seat.Leg); ok {
			return queue.Follow{WakeAt: leader.WakeAt}, nil
		}
		return queue.Strike{At: now, Why: fmt.Sprintf("run %d ended without a word: it died, was cancelled or skipped the step", awaited.ID)}, nil
	case ticket.State == queue.Waking && run.Attempt < awaited.Attempt && !mayYetAppear:
		return queue.Retract{Wake: wake.ID}, nil
	}
	return nil, nil
}

// judgeUnanswered settles a dispatch whose reply was lost. GitHub does not show a run's inputs,
// so any run that was dispatched at that time may be ours, and is waited for.
func (t *tick) judgeUnanswered(ctx context.Context, ticket queue.Ticket) (queue.Move, error) {
	wake := ticket.LastWake()
	runs, err := t.GitHub.Runs(ctx, ticket.Target.Workflow,
		github.RunFilter{Event: "workflow_dispatch", Branch: ticket.Target.Ref, Since: wake.At.Add(-queue.DispatchLead)})
	runs = slices.DeleteFunc(runs, func(run github.Run) bool {
		return !run.Created.Before(wake.At.Add(queue.DispatchWindow)) || t.accountedFor(run)
	})
	switch {
	case err != nil, slices.ContainsFunc(runs, func(run github.Run) bool { return !run.Ended }):
		return nil, err
	case len(runs) == 0:
		return queue.Retract{Wake: wake.ID}, nil
	}
	return queue.Strike{At: t.Clock.Now(), Why: "the dispatched run ended without a word"}, nil
}

// accountedFor reports whether some wake is known to have started a run.
func (t *tick) accountedFor(run github.Run) bool {
	return slices.ContainsFunc(t.snapshot.Tickets, func(ticket queue.Ticket) bool {
		return slices.ContainsFunc(ticket.Wakes, func(wake queue.Wake) bool { return wake.Run.ID == run.ID })
	})
}

// expire ends the jobs that have had their time, and deletes what ended long ago.
func (t *tick) expire(ctx context.Context) {
	now := t.Clock.Now()
	var old []queue.Ticket
	refs := 0
	for _, ticket := range t.snapshot.Tickets {
		why := ticket.History.Exhausted(now, time.Time{})
		switch {
		// A ticket with a time to wake gets its try first, unless even that has been put off for weeks.
		case ticket.State == queue.Parked && why != "" && (!ticket.Waiting() || ticket.History.TooOld(now)):
			t.drop(ctx, queue.GivenUp, why, ticket)
		case refs < maxExpiredRefs && expired(ticket, t.snapshot.Tickets, now):
			old, refs = append(old, ticket), refs+1+ticket.Checkpoints
		}
	}
	if len(old) == 0 {
		return
	}
	if err := t.Queue.Delete(ctx, old...); err != nil {
		t.Log.Infof("Old tickets are left for the next tick: %v", err)
		return
	}
	gone := map[string]bool{}
	for _, ticket := range old {
		gone[ticket.ID] = true
	}
	t.snapshot.Tickets = slices.DeleteFunc(t.snapshot.Tickets, func(ticket queue.Ticket) bool { return gone[ticket.ID] })
}

// expired reports whether a ticket can go. An earlier step's finished work stays while a later step needs it.
func expired(t queue.Ticket, all []queue.Ticket, now time.Time) bool {
	if t.Live() || now.Sub(t.End.At) < keepEnded {
		return false
	}
	return !t.End.Replayable || !slices.ContainsFunc(all, func(other queue.Ticket) bool {
		return other.Live() && other.Origin == t.Origin && other.Seat.Leg == t.Seat.Leg
	})
}
