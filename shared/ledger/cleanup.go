package ledger

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"sinter/shared/job"
	"sinter/shared/names"
)

// maxPackedBytes leaves room for base64 in a state item.
const maxPackedBytes = 200 << 10

// PendingPurge marks a purge job that has not ended.
type PendingPurge struct {
	Table names.Table `json:"table"`
	ID    string      `json:"id"`
	Due   time.Time   `json:"due"`
}

// PendingPurge returns the mark of one purge job.
func (l Ledger) PendingPurge(id string) Record[PendingPurge] {
	return record[PendingPurge](l, "purges", id)
}

// PendingPurges returns the marks of all tables, oldest first.
func (l Ledger) PendingPurges(ctx context.Context) ([]PendingPurge, error) {
	return collect(list[PendingPurge](ctx, l, "purges", false))
}

// DueForDeletion sums what a table's purges whose grace period is over were given to delete.
func (l Ledger) DueForDeletion(ctx context.Context, table names.Table, now time.Time) (sum job.Amount, _ error) {
	pending, err := l.PendingPurges(ctx)
	for i := 0; i < len(pending) && err == nil; i++ {
		if p := pending[i]; p.Table == table && !p.Due.After(now) {
			var j job.Job
			j, err = l.Job(table, p.ID).Get(ctx)
			if j.Status == job.Running {
				sum = job.Amount{Count: sum.Count + j.Cleanup.Planned.Count, Bytes: sum.Bytes + j.Cleanup.Planned.Bytes}
			}
		}
	}
	return sum, err
}

// Pace is how fast all workers together may list and delete.
type Pace struct {
	// Free is the start of the first turn that nobody has taken.
	Free time.Time `json:"free,omitzero"`
	// Pause is the current back-off, which ends at Resume.
	Pause  time.Duration `json:"pause,omitempty"`
	Resume time.Time     `json:"resume,omitzero"`
}

// Pace returns the one such record.
func (l Ledger) Pace() Record[Pace] { return record[Pace](l.Real(), "catalog", "pace") }

// Deletion is one file that was deleted.
type Deletion struct {
	job.Dead
	At  time.Time `json:"at"`
	Job string    `json:"job"`
}

type deletions struct {
	At  time.Time `json:"at"`
	Job string    `json:"job"`
	// Packed is the files, as gzipped JSON.
	Packed []byte `json:"packed"`
}

// RecordDeletions stores what one batch of a job deleted. Repeating it for a batch adds nothing.
func (l Ledger) RecordDeletions(ctx context.Context, j job.Job, batch string, at time.Time, files []job.Dead) error {
	if len(files) == 0 {
		return nil
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(w).Encode(files), w.Close()); err != nil {
		return err
	}
	if half := len(files) / 2; packed.Len() > maxPackedBytes && half > 0 {
		return errors.Join(l.RecordDeletions(ctx, j, batch+"a", at, files[:half]), l.RecordDeletions(ctx, j, batch+"b", at, files[half:]))
	}
	return record[deletions](l, "deletions/"+string(j.Table), j.ID+"/"+batch).until(at.Add(Retention)).Set(ctx, deletions{at, j.ID, packed.Bytes()})
}

// Deletions yields the deleted files of a table, those of the newest job first.
func (l Ledger) Deletions(ctx context.Context, table names.Table) iter.Seq2[Deletion, error] {
	return func(yield func(Deletion, error) bool) {
		for d, err := range list[deletions](ctx, l, "deletions/"+string(table), true) {
			var files []job.Dead
			if err == nil {
				files, err = d.unpack()
			}
			if err != nil {
				yield(Deletion{}, err)
				return
			}
			for _, file := range files {
				if !yield(Deletion{file, d.At, d.Job}, nil) {
					return
				}
			}
		}
	}
}

func (d deletions) unpack() (files []job.Dead, err error) {
	r, err := gzip.NewReader(bytes.NewReader(d.Packed))
	if err == nil {
		err = json.NewDecoder(r).Decode(&files)
	}
	if err != nil {
		return nil, fmt.Errorf("a deletion record of job %s is unreadable: %w", d.Job, err)
	}
	return files, nil
}
