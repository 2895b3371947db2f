package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"sinter/shared/flow/tasks"
	"sinter/shared/flow/tasks/cancel"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
)

const (
	// watchInterval is for what other processes do to a job. Its own steps wake the watcher.
	watchInterval = 250 * time.Millisecond
	// progressEvery also keeps a quick job silent.
	progressEvery = time.Second
)

// watch waits for a job, unless that is waiting out a grace period. No sweep
// looks after an attended job, so this also keeps it alive and moving.
func (h *Host) watch(ctx context.Context, table names.Table, id string, progress func(string)) (job.Job, error) {
	handled, stop := h.watchers.follow(id)
	defer stop()
	var told string
	for toldAt := h.Now(); ; {
		j, err := h.Change(context.WithoutCancel(ctx), table, id, h.keepAlive)
		leftForLater := j.Dormant(j.Started) && !j.Attended && j.Count(job.Waiting) == len(j.Chunks)
		ended := j.Status != job.Running && !h.Process.Awaits(&j, h.Now())
		if err == nil && (ended || leftForLater) {
			return cancel.Runner{Runner: h.Runner, Catalog: h.Catalog}.Settle(ctx, j)
		}
		if err == nil && h.Now().Sub(toldAt) > progressEvery {
			paused, _ := h.Ledger.Paused(ctx, table) // only for the message
			if text := cmp.Or(paused, describeProgress(j)); text != told {
				told = text
				progress(text)
			}
			toldAt = h.Now()
		}
		if err == nil {
			err = awaitChange(ctx, j, handled)
		}
		if err != nil {
			j, abandonErr := h.Change(context.WithoutCancel(ctx), table, id, h.abandonOwn)
			return j, errors.Join(err, abandonErr)
		}
	}
}

// awaitChange returns when it is worth reading a job again.
func awaitChange(ctx context.Context, j job.Job, handled <-chan struct{}) error {
	// A larger job is a larger record, and takes longer anyway.
	least := watchInterval * time.Duration(len(j.Chunks)/80)
	select {
	case <-ctx.Done():
	case <-time.After(least):
	}
	select {
	case <-ctx.Done():
	case <-handled:
	case <-time.After(watchInterval):
	}
	return ctx.Err()
}

// keepAlive shows a sign of life in a job of this command, and takes over another's that is abandoned.
func (h *Host) keepAlive(j *job.Job) error {
	now := h.Now()
	switch {
	case h.Process.Attends(j):
		if now.Sub(j.Updated) > job.Lease/3 {
			j.Updated = now
		}
	case !j.Dormant(now) && h.Process.Abandoned(j, now):
		h.Process.Adopt(j, true, now)
	}
	return nil
}

// abandonOwn ends a job, unless the command was only waiting for another process to do it.
func (h *Host) abandonOwn(j *job.Job) error {
	if !h.Process.Attends(j) {
		return ledger.ErrKeep
	}
	j.Abandon("the command was interrupted")
	return nil
}

var stageProgress = map[job.Stage]string{
	job.Survey:   "checking that no other table shares the location",
	job.Remove:   "removing the snapshots",
	job.Mark:     "marking live files",
	job.Exclude:  "leaving out the files that wait for deletion",
	job.Sift:     "finding the files that were freed",
	job.Scan:     "scanning for orphans",
	job.Compare:  "comparing the files with the live ones",
	job.Audit:    "checking that no live file is missing",
	job.HandOver: "handing the files over for deletion",
	job.Delete:   "deleting",
}

func describeProgress(j job.Job) string {
	if j.Cleanup == nil || len(j.Chunks) == 0 {
		return tasks.Summary(j, j.Updated)
	}
	stage := j.Chunks[len(j.Chunks)-1].Stage
	var seen int64
	for _, c := range j.Chunks {
		if c.Stage == stage {
			seen += c.Seen
		}
	}
	if seen == 0 {
		return stageProgress[stage]
	}
	return fmt.Sprintf("%s: %s so far", stageProgress[stage], english.Plural(int(seen), "file", ""))
}
