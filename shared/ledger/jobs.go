package ledger

import (
	"context"
	"iter"
	"time"

	"github.com/zeebo/xxh3"

	"sinter/shared/job"
	"sinter/shared/names"
)

const (
	// Retention is how long jobs, deletions and figures are kept.
	Retention = 30 * 24 * time.Hour
	// AsideFor is how long a file that could not be merged is left out of plans.
	AsideFor = 24 * time.Hour
)

// Job returns the record of a job.
func (l Ledger) Job(table names.Table, id string) Record[job.Job] {
	r := record[job.Job](l, "jobs/"+string(table), id)
	r.expires = expiryOf
	return r
}

func expiryOf(j *job.Job) time.Time {
	if j.Dormant(j.Started) {
		return j.Cleanup.NotBefore.Add(Retention)
	}
	return j.Started.Add(Retention)
}

// AddJob stores a job, unless one with its id is stored already.
func (l Ledger) AddJob(ctx context.Context, j job.Job) error {
	if err := l.ListJob(ctx, j); err != nil {
		return err
	}
	_, err := l.Job(j.Table, j.ID).Update(ctx, func(stored *job.Job) error {
		if stored.ID != "" {
			return ErrKeep
		}
		*stored = j
		return nil
	})
	return err
}

// TableJobs yields the jobs of one table, newest first.
func (l Ledger) TableJobs(ctx context.Context, table names.Table) iter.Seq2[job.Job, error] {
	return list[job.Job](ctx, l, "jobs/"+string(table), true)
}

// aside is the files that one chunk could not merge. Without it they would
// fill every later round. A colliding fingerprint only spares a file.
type aside struct {
	At           time.Time `json:"at"`
	Fingerprints []uint64  `json:"fingerprints"`
}

// SetAside records files that a chunk could not merge.
func (l Ledger) SetAside(ctx context.Context, table names.Table, id string, now time.Time, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	a := aside{At: now}
	for _, path := range paths {
		a.Fingerprints = append(a.Fingerprints, xxh3.HashString(path))
	}
	return record[aside](l, "aside/"+string(table), id).until(now.Add(AsideFor)).Set(ctx, a)
}

// Examined is the name under which a file that lifecycle has read is set aside, for that run alone.
func Examined(path string) string { return "examined " + path }

// AsideSince returns a test for the files that were set aside since a time.
func (l Ledger) AsideSince(ctx context.Context, table names.Table, since time.Time) (func(path string) bool, error) {
	fingerprints := map[uint64]bool{}
	for a, err := range list[aside](ctx, l.Real(), "aside/"+string(table), false) {
		if err != nil {
			return nil, err
		}
		if a.At.Before(since) {
			continue
		}
		for _, fingerprint := range a.Fingerprints {
			fingerprints[fingerprint] = true
		}
	}
	return func(path string) bool { return fingerprints[xxh3.HashString(path)] }, nil
}
