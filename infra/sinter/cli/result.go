package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sinter/infra/sinter/host"
	"sinter/shared/batches"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/work"
)

// Statuses of a result, beside those of a job.
const (
	statusSkipped = "skipped"
	statusDryRun  = "dry-run"
)

// result is what a one-off command did for one task of one table.
type result struct {
	Table  names.Table `json:"table"`
	Task   job.Kind    `json:"task"`
	Status string      `json:"status"`
	Reason string      `json:"reason"`
	DryRun bool        `json:"dry_run"`
	*rewritten
	*cleaned
	*aged
	// Deleted is what is gone, and Pending what waits until PurgeAt.
	Deleted tally     `json:"deleted"`
	Pending *tally    `json:"pending,omitempty"`
	PurgeAt time.Time `json:"purge_at,omitzero"`
	Notes   []string  `json:"notes"`

	warnings []string
	failure  error
}

// rewritten is the result of a compaction or a manifest rewrite.
type rewritten struct {
	// Plan is the first round of a compaction, whether or not it ran.
	Plan []plannedChunk `json:"plan"`
	// replaced is the sum of Rounds, of which a later one may rewrite an earlier one's files.
	replaced
	Rounds      []replaced      `json:"rounds"`
	DeleteFiles job.DeleteFiles `json:"delete_files"`
	Snapshots   []string        `json:"snapshots"`
	Skipped     map[string]int  `json:"skipped_files"`
}

// replaced counts the files that were replaced, and their replacements.
type replaced struct {
	Before job.Files `json:"before"`
	After  job.Files `json:"after"`
}

type plannedChunk struct {
	Partition string `json:"partition"`
	job.Files
	DeleteFiles   int   `json:"delete_files"`
	ExpectedFiles int64 `json:"expected_files"`
}

// cleaned is the result of an expiry or of orphan removal.
type cleaned struct {
	ExpiredSnapshots int   `json:"expired_snapshots"`
	ExpiredRefs      int   `json:"expired_refs"`
	Found            tally `json:"found"`
	// Files are listed by a dry run.
	Files []job.Dead `json:"files,omitempty"`
}

// tally is a job.Tally with its total.
type tally struct {
	job.Amount
	ByReason job.Tally `json:"by_reason"`
}

func (t tally) plus(more job.Tally) tally {
	sum := t.ByReason.Plus(more)
	return tally{sum.Total(), sum}
}

func newResult(table names.Table, kind job.Kind, report host.Report, err error) result {
	first := report.First
	r := result{Table: table, Task: kind, Status: statusSkipped, Reason: first.Decision.Reason, Notes: []string{}, Deleted: tally{}.plus(nil)}
	switch kind {
	case job.Compaction, job.Manifests:
		r.rewritten = newRewritten(report)
	case job.Lifecycle:
		r.rewritten, r.aged = newRewritten(report), newAged(report)
	case job.Expiry, job.Orphans:
		r.cleaned = &cleaned{Found: tally{}.plus(nil)}
	}
	switch {
	case first.Decision.Verdict == ledger.Blocked:
		err = errors.New(r.Reason)
	case first.Decision.Verdict == ledger.DryRun || first.Job.Cleanup != nil && first.Job.Cleanup.DryRun:
		r.Status, r.DryRun = statusDryRun, true
	case len(report.Jobs)+len(report.Purges) > 0:
		r.Status = string(job.Succeeded)
	}
	for _, j := range slices.Concat(report.Jobs, report.Purges) {
		r.add(j)
	}
	switch {
	case err != nil:
		r.Status, r.Reason = string(job.Failed), err.Error()
	case r.Status == string(job.Conflict):
		err = errors.New(strings.Join(r.Notes, "\n") + "; run the command again")
	case r.Status == string(job.Partial) || r.Status == string(job.Failed) || r.Status == string(job.Stopped):
		err = errors.New(strings.Join(r.Notes, "\n"))
	}
	if err != nil {
		r.failure = fmt.Errorf("%s: %w", table, err)
		if r.changed() {
			r.Status = string(job.Partial)
		}
	}
	return r
}

func newRewritten(report host.Report) *rewritten {
	r := &rewritten{Plan: []plannedChunk{}, Rounds: []replaced{}, Snapshots: []string{}, Skipped: map[string]int{}}
	maps.Copy(r.Skipped, report.First.Round.Skipped)
	for _, chunk := range report.First.Round.Chunks {
		if before := chunk.Before(); chunk.Tidy == nil {
			r.Plan = append(r.Plan, plannedChunk{chunk.PartitionPath, before, len(chunk.Deletes), min(chunk.Sizing.Files(before.Bytes), before.Bytes)})
		}
	}
	return r
}

func (r *result) add(j job.Job) {
	switch {
	case j.Kind == job.Purge && j.Status == job.Running:
		r.PurgeAt = j.Cleanup.NotBefore
		if r.cleaned != nil && r.Found.Count > 0 {
			r.Pending = &r.Found
		}
		return
	case j.Kind == job.Purge:
		r.Deleted = r.Deleted.plus(j.Found())
	case j.Cleanup != nil:
		r.Found = r.Found.plus(j.Found())
		r.ExpiredSnapshots, r.ExpiredRefs = j.Cleanup.Expired, j.Cleanup.Refs
		if j.Status != job.Succeeded {
			r.Found = tally{}.plus(nil) // a search that did not end proves nothing
		}
	case r.rewritten != nil:
		before, after := j.Committed()
		if before.Count > 0 {
			r.Rounds = append(r.Rounds, replaced{before, after})
		}
		r.DeleteFiles = r.DeleteFiles.Plus(j.DeleteFiles)
		r.Before, r.After, r.Snapshots = r.Before.Plus(before), r.After.Plus(after), append(r.Snapshots, j.Snapshots...)
	}
	r.Notes = append(r.Notes, j.Notes()...)
	if j.Status != job.Succeeded {
		r.Status = string(j.Status)
	}
}

// changed reports whether anything happened to the table or its files.
func (r *result) changed() bool {
	return r.Deleted.Count > 0 || r.rewritten != nil && len(r.Snapshots) > 0 ||
		r.cleaned != nil && r.ExpiredSnapshots+r.ExpiredRefs > 0 && !r.DryRun
}

// listFiles reads what a dry run found, and clears its work files.
func (r *result) listFiles(ctx context.Context, shelf work.Shelf, j job.Job) error {
	all, err := work.Load[batches.All](ctx, shelf, j.Cleanup.Batches)
	if err != nil {
		return err
	}
	for file, err := range all.Files(ctx, shelf) {
		if err != nil {
			return err
		}
		r.Files = append(r.Files, file)
	}
	slices.SortFunc(r.Files, func(a, b job.Dead) int { return cmp.Compare(a.Location, b.Location) })
	return shelf.Clear(ctx)
}
