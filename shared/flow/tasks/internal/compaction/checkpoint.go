package compaction

import (
	"context"
	"fmt"
	"time"

	"sinter/shared/binpack"
	"sinter/shared/due"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/planner"
	"sinter/shared/policy"
)

// rescanAfter bounds how long planning may trust what it saw before.
const rescanAfter = 24 * time.Hour

// planRound plans from the last checkpoint if it can. The new checkpoint holds once all of the round has been committed.
func planRound(ctx context.Context, in task.Input, request planner.Request, t thrift) (planner.Round, *due.Settled, error) {
	settings := fmt.Sprint(request.Options, request.Order, t.fingerprint(), in.Policy.Settings[policy.QuietAfter].Value)
	checkpoint := due.Settled{Scanned: in.Now, Options: settings}
	last := in.Task.Settled
	if in.ByPolicy() && last != nil && last.Options == settings && in.Now.Sub(last.Scanned) < rescanAfter {
		checkpoint = *last
		request.Since = &last.SnapshotID
		request.AgedSince = last.AgedThrough
		if isUp(last.Waiting, t, in.Now) {
			request.Since = last.Waiting.Since
			checkpoint.Waiting = nil
		}
	}
	round, err := planner.Plan(ctx, in.Table, request)
	head := in.Table.Metadata.CurrentSnapshot()
	if err != nil || head == nil || round.Unsupported != "" {
		return round, nil, err
	}

	// A partial scan sees only some of the skipped files, so the last counts stay on record.
	for reason, count := range checkpoint.Skipped {
		round.Skipped[reason] = max(round.Skipped[reason], count)
	}
	checkpoint.SnapshotID = head.SnapshotID
	checkpoint.AgedThrough = request.AgedThrough
	checkpoint.Skipped = round.Skipped
	checkpoint.Waiting = joinWaiting(checkpoint.Waiting, t.waiting(round.Waiting))
	return round, &checkpoint, nil
}

// isUp reports whether the wait of some files has ended.
func isUp(w *due.Waiting, t thrift, now time.Time) bool {
	if w == nil || w.Until.IsZero() {
		return false
	}
	released := w.Files[string(binpack.ForWriters)] > 0 && len(t.Statements) == 0
	return released || !w.Until.After(now)
}

// joinWaiting adds what a partial scan has left to what earlier ones did. The counts are the latest, where it has any.
func joinWaiting(earlier, latest *due.Waiting) *due.Waiting {
	switch {
	case latest == nil:
		return earlier
	case earlier == nil || earlier.Until.IsZero():
		return latest
	}
	latest.LookBy(earlier.Until)
	if latest.Since != nil {
		latest.Since = earlier.Since
	}
	return latest
}
