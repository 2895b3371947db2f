package host

import (
	"context"
	"errors"
	"math"
	"time"

	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/queue"
)

// SweepEvery starts a sweep after each interval, until ctx ends. Of several processes on one state, one does so each time.
// tidy runs with each.
func (h *Host) SweepEvery(ctx context.Context, interval time.Duration, tidy func(context.Context, time.Time) error) {
	for least := time.Duration(0); ; least = interval * 9 / 10 {
		ours, err := h.Ledger.TakeSweepTurn(ctx, h.Now(), least)
		if ours && err == nil {
			err = errors.Join(h.Send(ctx, queue.Sweep, queue.Message{}, 0), tidy(ctx, h.Now()))
		}
		if err != nil && ctx.Err() == nil {
			h.Log.Error("cannot start the sweep", "error", err)
		}
		if h.Sleep(ctx, interval) != nil {
			return
		}
	}
}

// TakeOver restarts what a killed process was doing, without waiting for its leases to run out.
// It is for the only service on a state, before it starts.
func (h *Host) TakeOver(ctx context.Context) error {
	filter := ledger.JobFilter{Statuses: []job.Status{job.Running}, Since: h.Now().Add(-job.MaxAge)}
	running, err := h.Ledger.FindJobs(ctx, filter, ledger.JobPage{Limit: math.MaxInt32}, h.Now())
	for i := 0; i < len(running.Items) && err == nil; i++ {
		_, err = h.Change(ctx, running.Items[i].Table, running.Items[i].ID, func(j *job.Job) error {
			if j.Attended || j.Dormant(h.Now()) {
				return ledger.ErrKeep
			}
			lapse := func(s *job.Step) {
				if s.State == job.Claimed || s.State == job.Queued {
					s.Until = h.Now()
				}
			}
			for i := range j.Chunks {
				lapse(&j.Chunks[i].Step)
			}
			if j.Commit != nil {
				lapse(&j.Commit.Step)
			}
			return nil
		})
	}
	return err
}
