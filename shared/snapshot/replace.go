package snapshot

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/manifests"
	"sinter/shared/names"
	"sinter/shared/work"
)

// Replace is a snapshot that swaps files for others holding the same rows.
type Replace struct {
	// ID is stored before the first call, and stays the same on every later one.
	ID    int64
	Table names.Table
	Job   string
	Base  work.Base
	// Rewrites are by chunk number, and have disjoint inputs.
	Rewrites     map[int]work.Rewrite
	AllOrNothing bool
	// NotAfter is when the outputs become old enough for orphan removal to be a danger.
	NotAfter time.Time
}

// Outcome is what became of each chunk: it has landed unless it is rejected.
type Outcome struct {
	// Rejected holds the reason, by chunk number.
	Rejected map[int]string
	// Dropped are the metadata files that the table's properties ask to have deleted after this commit.
	Dropped []string
}

// Commit commits the rewrites that are still valid at the head of main. After
// an error the outcome is unknown: call it again with the same Replace to find out.
func (p Producer) Commit(ctx context.Context, r Replace) (outcome Outcome, err error) {
	c := &commit{Replace: r, now: p.Now}
	dropped, err := p.retry(ctx, r.Table, func(t *catalog.Table) (_ []table.Requirement, updates []table.Update, err error) {
		if landed := t.Metadata.SnapshotByID(r.ID); landed != nil {
			outcome = r.outcomeOf(landed)
			return nil, nil, nil
		}
		outcome, updates, err = c.prepare(ctx, t)
		return onHead(t), updates, err
	})
	if errors.Is(err, catalog.ErrNotFound) {
		return r.rejectAll(tableGone), nil
	}
	outcome.Dropped = dropped
	return outcome, err
}

// commit keeps what its attempts learn, so that a retry reads only new manifests.
type commit struct {
	Replace
	now    func() time.Time
	reader manifests.Reader
	validation
	written *written
}

// prepare validates against t's head and writes the snapshot's files. It returns no updates if nothing is valid.
func (c *commit) prepare(ctx context.Context, t *catalog.Table) (Outcome, []table.Update, error) {
	if reason := c.checkTable(t.Metadata, c.now()); reason != "" {
		return c.rejectAll(reason), nil, nil
	}
	head, err := manifests.List(ctx, t.Store, t.Metadata.CurrentSnapshot().ManifestList)
	if err != nil {
		return Outcome{}, nil, err
	}
	inputs, rejected, err := c.checkFiles(ctx, t, head)
	if err != nil {
		return Outcome{}, nil, err
	}
	if c.AllOrNothing && len(rejected) > 0 {
		outcome := c.rejectAll("another chunk was rejected, and partial progress is off")
		maps.Copy(outcome.Rejected, rejected)
		return outcome, nil, nil
	}
	valid := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Rewrites)), func(n int) bool { return rejected[n] != "" })
	if len(valid) == 0 {
		return Outcome{Rejected: rejected}, nil, nil
	}
	updates, err := c.write(ctx, t, head, valid, inputs)
	return Outcome{Rejected: rejected}, updates, err
}

func (r Replace) rejectAll(reason string) Outcome {
	outcome := Outcome{Rejected: map[int]string{}}
	for n := range r.Rewrites {
		outcome.Rejected[n] = reason
	}
	return outcome
}
