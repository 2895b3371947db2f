package erasure

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/binpack"
	"sinter/shared/borrow"
	"sinter/shared/expiry"
	"sinter/shared/flow/tasks/internal/cleanup"
	"sinter/shared/flow/tasks/internal/manifestrewrite"
	"sinter/shared/flow/tasks/internal/rewriting"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/manifests"
	"sinter/shared/partition"
	"sinter/shared/planner"
	"sinter/shared/queue"
)

// work is all that is left to do. Only its first step is planned exactly.
type work struct {
	// round has the data files to rewrite, and dataJob is nil if it has none.
	round   planner.Round
	dataJob *job.Job
	// manifests are those to rewrite, as far as the head shows them.
	manifests manifests.Rewrite
	picked    job.Picked
	expired   expiry.Plan
	task.Erasure
}

// movesMain reports whether a commit comes before the expiry.
func (w work) movesMain() bool { return w.dataJob != nil || w.manifests.Count > 0 }

var removals = &job.ManifestChoice{Removals: true}

func plan(ctx context.Context, in task.Input) (task.Plan, error) {
	m := in.Table.Metadata
	if reason := health.Unwritable(m, table.MainBranch); reason != "" {
		return task.Plan{}, job.Refusal(reason)
	}
	if len(borrow.Snapshots(m)) == 0 {
		return task.Idle(task.Text("the table has no snapshot")), nil
	}
	if m.CurrentSnapshot() == nil {
		return task.Plan{}, job.Refusal("the table has no current snapshot to compare the others with; expire them by their ids, with 'sinter expire --snapshot-ids'")
	}
	if removesRowsSince(m, in.Order.Shown.At) {
		return task.Plan{}, job.Refusal("rows were deleted or overwritten after the preview, and would be erased too; ask again, or pass --yes if writers never pause")
	}
	w, err := findWork(ctx, in)
	if err != nil {
		return task.Plan{}, err
	}
	if exceeds(w.expired, in.Order.Shown) {
		return task.Plan{}, errors.New("more snapshots would go than the preview showed; ask again")
	}
	p := task.Plan{Reason: w, Details: task.Details{Round: w.round, Expiry: w.expired.Brief(), Erasure: w.Erasure}}
	switch {
	case !w.movesMain() && w.expired.Empty():
		p.Reason = nothingToErase{w}
		return p, nil
	case in.DryRun: // the plan has all that a dry run can tell
		p.Job = &job.Job{}
	case w.dataJob != nil:
		p.Job = w.dataJob
	case w.manifests.Count > 0:
		p.Job = manifestrewrite.NewJob(m.CurrentSnapshot().SnapshotID, w.manifests, removals)
	default:
		expiring, err := cleanup.Plan(in, queue.Expire, expiryOrder(w.picked), w)
		if err != nil {
			return task.Plan{}, err
		}
		p.Job = expiring.Job
	}
	p.Job.Copies = w.Copies
	return p, nil
}

func expiryOrder(picked job.Picked) job.Cleanup {
	return job.Cleanup{OlderThan: cleanup.NoneByAge, RetainLast: 1, Requested: true, Picked: &picked}
}

func findWork(ctx context.Context, in task.Input) (w work, err error) {
	w.round, w.dataJob, err = planData(ctx, in)
	if err != nil {
		return work{}, err
	}
	h, err := readHistory(ctx, in.Table)
	if err != nil {
		return work{}, err
	}
	m := in.Table.Metadata
	if in.Order.Settling < manifestRounds && h.showsRemovedRows(h.head) {
		w.manifests = manifests.PlanChosen(m, partition.SpecsOf(m), h.manifestsOf(h.head), removals)
	}
	suspects, err := h.findSuspects(ctx, w)
	if err != nil {
		return work{}, err
	}
	w.picked, w.expired, err = pickSnapshots(ctx, in, suspects)
	if err != nil {
		return work{}, err
	}
	freed, err := h.findFreed(ctx, suspects, w.expired, in.Policy)
	if err != nil {
		return work{}, err
	}
	w.Files = freed.total
	w.Some = freed.some
	w.picked.Frees = freed.total.Count
	w.Copies, err = findCopies(ctx, in, w, h, suspects, freed)
	return w, err
}

// planData picks the data files that have any delete, and no others.
func planData(ctx context.Context, in task.Input) (planner.Round, *job.Job, error) {
	settings, err := in.Policy.Compaction()
	if err != nil {
		return planner.Round{}, nil, err
	}
	options, err := binpack.NewOptions(settings, map[string]string{"delete-file-threshold": "1", "min-file-size-bytes": "0"})
	if err != nil {
		return planner.Round{}, nil, err
	}
	sizing := options.Sizing
	options.Max = math.MaxInt64 // no file is rewritten for its size
	setAside, err := rewriting.SetAside(ctx, in, nil)
	if err != nil {
		return planner.Round{}, nil, err
	}
	round, err := planner.Plan(ctx, in.Table, planner.Request{Options: options, Eager: true, SetAside: setAside})
	if err != nil {
		return planner.Round{}, nil, err
	}
	if in.Order.Settling >= dataRounds {
		round.Chunks = nil
	}
	if len(round.Chunks) == 0 {
		return round, nil, nil
	}
	for i := range round.Chunks {
		round.Chunks[i].Sizing = sizing
	}
	return round, rewriting.NewJob(round, settings, options), nil
}

// pickSnapshots returns the shortest stretch of time that has all the suspects which can go, and what expires with it.
func pickSnapshots(ctx context.Context, in task.Input, s suspects) (job.Picked, expiry.Plan, error) {
	settings, err := in.Policy.Expiry()
	if err != nil {
		return job.Picked{}, expiry.Plan{}, err
	}
	decide := func(picked job.Picked) (expiry.Plan, error) {
		return in.Jobs.Expired(ctx, in.Table, job.Job{Started: in.Now, Cleanup: new(expiryOrder(picked))}, settings)
	}
	widest, err := decide(job.Picked{Until: time.UnixMilli(1 << 50), Keep: s.oldestClean})
	if err != nil {
		return job.Picked{}, expiry.Plan{}, err
	}
	picked := job.Picked{Keep: s.oldestClean}
	for _, snapshot := range widest.Snapshots {
		if s.ids[snapshot.SnapshotID] {
			picked.Cover(time.UnixMilli(snapshot.TimestampMs).UTC())
		}
	}
	if picked.Until.IsZero() {
		return picked, expiry.Plan{Kept: idsOf(borrow.Snapshots(in.Table.Metadata)), Held: widest.Held}, nil
	}
	expired, err := decide(picked)
	return picked, expired, err
}

func idsOf(snapshots []table.Snapshot) (ids []int64) {
	for _, s := range snapshots {
		ids = append(ids, s.SnapshotID)
	}
	return ids
}

// removesRowsSince reports whether a delete or an overwrite came after a preview, if there was one.
func removesRowsSince(m table.Metadata, preview time.Time) bool {
	return !preview.IsZero() && slices.ContainsFunc(borrow.Snapshots(m), func(s table.Snapshot) bool {
		operation := health.Operation(&s)
		return time.UnixMilli(s.TimestampMs).After(preview) && operation != table.OpAppend && operation != table.OpReplace
	})
}

// exceeds does not count the snapshots since the preview: they have removed no row, but reach the same files.
func exceeds(expired expiry.Plan, shown job.Shown) bool {
	var known int
	for _, s := range expired.Snapshots {
		if !time.UnixMilli(s.TimestampMs).After(shown.At) {
			known++
		}
	}
	return !shown.At.IsZero() && known > shown.Snapshots
}
