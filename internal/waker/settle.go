package waker

import (
	"context"
	"fmt"
	"slices"

	"github.com/comeback-action/comeback/internal/github"
	"github.com/comeback-action/comeback/internal/queue"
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
		return t.blame(fmt.Sprintf("run %d ended without a word: it died, was cancelled or skipped the step", awaited.ID), awaited), nil
	case run.ID != 0 && run.Stuck(now):
		return queue.Strike{At: now, Why: fmt.Sprintf("run %d was stuck", awaited.ID)}, nil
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
	var attempts []queue.RunRef
	for _, run := range runs {
		attempts = append(attempts, queue.RunRef{ID: run.ID, Attempt: 1})
	}
	return t.blame("the dispatched run ended without a word", attempts...), nil
}

// blame is the move for a ticket whose run, which is one of these, has ended and left it in flight.
func (t *tick) blame(why string, runs ...queue.RunRef) queue.Move {
	for _, run := range runs {
		if leader, ok := t.snapshot.Leader(run); ok {
			return queue.Follow{WakeAt: leader.WakeAt}
		}
	}
	return queue.Strike{At: t.Clock.Now(), Why: why}
}

// accountedFor reports whether some wake is known to have started a run.
func (t *tick) accountedFor(run github.Run) bool {
	return slices.ContainsFunc(t.snapshot.Tickets, func(ticket queue.Ticket) bool {
		return slices.ContainsFunc(ticket.Wakes, func(wake queue.Wake) bool { return wake.Confirmed() && wake.Run.ID == run.ID })
	})
}
