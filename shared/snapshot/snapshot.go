// Package snapshot is the one place that validates, writes and commits snapshots.
//
// It deletes nothing. The files of an attempt that lost are left for orphan
// removal, because an attempt that seems to have lost may have landed.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/manifests"
	"sinter/shared/names"
	"sinter/shared/work"
)

const (
	// An attempt that fails while the table moves on has lost a race, and is cheap to repeat.
	maxAttempts = 25
	// One that fails on an unchanged table has met a fault.
	maxFaults = 3

	firstPause = 20 * time.Millisecond
	maxPause   = time.Second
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
}

// Producer commits snapshots.
type Producer struct {
	Catalog catalog.Catalog
	Now     func() time.Time
}

// Commit commits the rewrites that are still valid at the head of main. After
// an error the outcome is unknown: call it again with the same Replace to find out.
func (p Producer) Commit(ctx context.Context, r Replace) (Outcome, error) {
	c := &commit{Replace: r, now: p.Now}
	var failure error
	var failedOn string
	for attempts, faults := 0, 0; ; attempts++ {
		t, err := p.Catalog.Load(ctx, r.Table)
		if errors.Is(err, catalog.ErrNotFound) {
			return r.rejectAll("the table was dropped or renamed"), nil
		}
		if err != nil {
			return Outcome{}, errors.Join(failure, err)
		}
		if landed := t.Metadata.SnapshotByID(r.ID); landed != nil {
			return r.outcomeOf(landed), nil
		}
		if t.MetadataLocation == failedOn {
			faults++
		}
		if attempts == maxAttempts || faults == maxFaults {
			return Outcome{}, fmt.Errorf("the commit failed %d times: %w", attempts, failure)
		}
		outcome, updates, err := c.prepare(ctx, t)
		if err != nil || updates == nil {
			return outcome, err
		}
		onHead := table.AssertRefSnapshotID(table.MainBranch, &t.Metadata.CurrentSnapshot().SnapshotID)
		if failure = p.Catalog.Commit(ctx, t, []table.Requirement{onHead}, updates); failure == nil {
			return outcome, nil
		}
		failedOn = t.MetadataLocation
		select {
		case <-time.After(rand.N(min(firstPause<<attempts, maxPause))):
		case <-ctx.Done():
			return Outcome{}, failure
		}
	}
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
		return Outcome{rejected}, nil, nil
	}
	updates, err := c.write(ctx, t, head, valid, inputs)
	return Outcome{rejected}, updates, err
}

func (r Replace) rejectAll(reason string) Outcome {
	outcome := Outcome{Rejected: map[int]string{}}
	for n := range r.Rewrites {
		outcome.Rejected[n] = reason
	}
	return outcome
}
