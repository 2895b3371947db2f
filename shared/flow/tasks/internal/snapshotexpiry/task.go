// Package snapshotexpiry is the task that removes old snapshots, and finds the files that only they used.
//
// Package expiry judges each snapshot, and handlers/expire has the stages of the job.
package snapshotexpiry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sinter/shared/advice"
	"sinter/shared/borrow"
	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/expiry"
	"sinter/shared/flow/tasks/internal/cleanup"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/snapshot"
)

// Task is the entry in the registry.
var Task = task.Task{
	Kind:    job.Expiry,
	Alias:   "expiry",
	Title:   "Snapshot expiry",
	Command: command,
	Group:   task.Cleanups,
	Removes: task.Files,

	Keys:        []policy.Key{policy.WrittenEnable, policy.DeleteEnable, policy.RetainLast, policy.BeforeDays, policy.CheckpointHold},
	RemovesMore: removesMore,

	Due:  due.MayExpire,
	Plan: plan,

	Doing:   "expiring",
	WouldDo: "would expire",
	Unit:    job.InSnapshots,
	Effect:  advice.ExpiryEffect,
}

var command = task.Command{
	Short: "Remove old snapshots and delete the files that only they use, now",
	Example: `  sinter expire sales.orders --dry-run
  sinter expire sales.orders --older-than 7d --retain-last 10 --yes
  sinter expire sales.orders --snapshot-ids 4333313947063072452 --yes`,
	Flags: []task.Flag{
		{Name: task.OlderThan, Usage: "expire snapshots older than this `AGE|TIMESTAMP` (default: policy's before-days)"},
		{Name: task.RetainLast, Usage: "keep at least `N` snapshots of each branch (default: policy's retain-last)"},
		{Name: task.SnapshotIDs, Usage: "expire the snapshots with these `IDS`; old ones go too only with --older-than or --retain-last"},
		{Name: task.CleanMetadata, Usage: "also remove the schemas and partition specs that no snapshot uses; that can rule out an undo"},
		task.YesFlag, task.GraceFlag, task.DeletesFlag,
	},
	SparkArguments: []task.SparkArgument{task.StreamResults},
}

// removesMore ignores invalid settings: under those the task is not due.
func removesMore(before, after policy.Policy) bool {
	was, _ := before.Expiry()
	is, _ := after.Expiry()
	return is.RetainLast < was.RetainLast || is.MaxAge < was.MaxAge || is.CheckpointHold < was.CheckpointHold
}

func plan(ctx context.Context, in task.Input) (task.Plan, error) {
	if reason := health.Unreadable(in.Table.Metadata); reason != "" {
		return task.Idle(task.Text(reason)), nil
	}
	settings, err := in.Policy.Expiry()
	if err != nil {
		return task.Plan{}, err
	}
	order := job.Cleanup{
		OlderThan:      noLaterThanShown(cleanup.Cutoff(in, settings.MaxAge), in.Order.Shown),
		PolicyAge:      in.Order.OlderThan.IsZero(),
		RetainLast:     cmp.Or(in.Order.RetainLast, settings.RetainLast),
		PolicyCount:    in.Order.RetainLast == 0,
		Requested:      in.Mode == due.Manual,
		CleansMetadata: in.Order.CleanMetadata,
	}
	pick(&order, in.Order)
	expired, err := in.Jobs.Expired(ctx, in.Table, job.Job{Started: in.Now, Cleanup: &order}, settings)
	if err != nil {
		return task.Plan{}, err
	}
	if err := checkPicked(in.Table.Metadata, in.Order.SnapshotIDs, expired); err != nil {
		return task.Plan{}, err
	}
	unused, err := findUnused(ctx, in, expired)
	if err != nil {
		return task.Plan{}, err
	}
	kept := retention{order.RetainLast, order.OlderThan, order.Picked}
	details := task.Details{Expiry: expired.Brief()}
	if expired.Empty() && unused.Empty() {
		return task.Plan{Reason: nothingExpired{expired, kept}, Next: nextLook(in, settings), Details: details}, nil
	}
	if held, err := in.Undone(ctx, job.Expiry); err != nil || !held.Allows() {
		return task.Plan{Held: held}, err
	}
	if exceeds(expired, in.Order.Shown) {
		return task.Plan{}, errors.New("more has expired than the preview showed, so nothing was removed; ask again")
	}
	p, err := cleanup.Plan(in, queue.Expire, order, snapshotsToExpire{expired, kept, unused})
	p.Details = details
	return p, err
}

func findUnused(ctx context.Context, in task.Input, expired expiry.Plan) (expiry.Unused, error) {
	if !in.Order.CleanMetadata {
		return expiry.Unused{}, nil
	}
	return new(snapshot.Uses).Unused(ctx, in.Table, catalog.History{Snapshots: expired.Snapshots}.IDs())
}

// noLaterThanShown keeps the snapshots that new commits have pushed out of the last few since the preview.
func noLaterThanShown(cutoff time.Time, shown job.Shown) time.Time {
	justAfter := shown.Newest.Add(time.Millisecond)
	if shown.Newest.IsZero() || cutoff.Before(justAfter) {
		return cutoff
	}
	return justAfter
}

func exceeds(expired expiry.Plan, shown job.Shown) bool {
	more := len(expired.Snapshots) > shown.Snapshots || len(expired.Refs) > shown.Refs
	return more && !shown.At.IsZero()
}

// nextLook is when the next snapshot reaches the policy's age, or zero. It may be kept for another reason,
// as may each after it, so looks are an hour apart.
func nextLook(in task.Input, settings policy.Expiry) (next time.Time) {
	snapshots := borrow.Snapshots(in.Table.Metadata)
	if !in.ByPolicy() || len(snapshots) <= settings.RetainLast {
		return time.Time{}
	}
	for _, s := range snapshots {
		old := time.UnixMilli(s.TimestampMs + 1).UTC().Add(settings.MaxAge)
		if old.After(in.Now) && (next.IsZero() || old.Before(next)) {
			next = old
		}
	}
	if soonest := in.Now.Add(time.Hour); !next.IsZero() && next.Before(soonest) {
		return soonest
	}
	return next
}
