package compaction

import (
	"cmp"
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
		request.Since, checkpoint.Waiting = resume(last, t, in.Now)
		request.AgedSince = last.AgedThrough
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

const forWriters = string(binpack.ForWriters)

// resume returns the snapshot after which a plan has to look for changes, or nil for all, and the files that go on waiting unseen.
func resume(last *due.Settled, t thrift, now time.Time) (since *int64, still *due.Waiting) {
	w := last.Waiting
	switch {
	case w == nil:
		return &last.SnapshotID, nil
	case w.Files[forWriters] > 0 && len(t.Statements) == 0: // their partitions need not have changed lately
		return nil, nil
	case w.Until.IsZero() || w.Until.After(now):
		return &last.SnapshotID, w
	case w.Files[forWriters] > 0:
		return w.Since, &due.Waiting{Files: map[string]int{forWriters: w.Files[forWriters]}}
	}
	return w.Since, nil
}

// joinWaiting adds what a partial scan has left to what earlier ones did. The counts are the latest, where it has any.
func joinWaiting(earlier, latest *due.Waiting) *due.Waiting {
	if latest == nil || earlier == nil {
		return cmp.Or(latest, earlier)
	}
	if held := earlier.Files[forWriters]; held > 0 && latest.Files[forWriters] == 0 {
		latest.Files[forWriters] = held
	}
	if earlier.Until.IsZero() {
		return latest
	}
	latest.LookBy(earlier.Until)
	latest.Since = earlier.Since
	return latest
}
