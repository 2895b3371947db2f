// Package snapshot is the one place that validates, writes, commits and removes snapshots.
//
// It deletes no file. The files of an attempt that lost are left for orphan
// removal, because an attempt that seems to have lost may have landed.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/manifests"
	"sinter/shared/names"
	"sinter/shared/objects/wholeread"
)

const (
	// An attempt that fails while the table moves on has lost a race, and is cheap to repeat.
	maxAttempts = 25
	// One that fails on an unchanged table has met a fault.
	maxFaults = 3

	firstPause = 20 * time.Millisecond
	maxPause   = time.Second

	tableGone = "the table was dropped or renamed"
)

// Producer commits.
type Producer struct {
	Catalog catalog.Catalog
	Now     func() time.Time
}

// attempt prepares a commit on a freshly loaded table. It returns no updates if
// nothing is left to commit, as when an earlier attempt has landed after all.
type attempt func(*catalog.Table) ([]table.Requirement, []table.Update, error)

// retry makes attempts until one lands or none is needed, and returns the metadata files that are to be deleted.
func (p Producer) retry(ctx context.Context, name names.Table, prepare attempt) (dropped []string, _ error) {
	var failure error
	var failedOn string
	var faults int
	for attempts := 0; ; attempts++ {
		t, err := p.Catalog.Load(ctx, name)
		if err != nil {
			return nil, errors.Join(failure, err)
		}
		if t.MetadataLocation == failedOn {
			faults++
		}
		requirements, updates, err := prepare(t)
		switch {
		case err != nil || updates == nil:
			return dropped, err
		case attempts == maxAttempts || faults == maxFaults:
			return nil, fmt.Errorf("the commit failed %d times: %w", attempts, failure)
		}
		dropped = droppedMetadata(t)
		failedOn = t.MetadataLocation
		failure = p.Catalog.Commit(ctx, t, requirements, updates)
		if failure == nil {
			return dropped, nil
		}
		select {
		case <-time.After(rand.N(min(firstPause<<attempts, maxPause))):
		case <-ctx.Done():
			return nil, failure
		}
	}
}

// droppedMetadata returns the files that the next commit pushes out of the metadata log, if the table wants them deleted.
func droppedMetadata(t *catalog.Table) (log []string) {
	props := t.Metadata.Properties()
	if !strings.EqualFold(strings.TrimSpace(props[table.MetadataDeleteAfterCommitEnabledKey]), "true") {
		return nil
	}
	for entry := range t.Metadata.PreviousFiles() {
		log = append(log, entry.MetadataFile)
	}
	keep := max(props.GetInt(table.MetadataPreviousVersionsMaxKey, table.MetadataPreviousVersionsMaxDefault), 1)
	return log[:max(len(log)+1-keep, 0)]
}

// listOf returns the manifests that a commit builds on. Any that a short read left out would be lost for good.
func listOf(ctx context.Context, t *catalog.Table, s *table.Snapshot) ([]iceberg.ManifestFile, error) {
	return manifests.WholeList(ctx, wholeread.Store{Store: t.Store}, t.Metadata, s)
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// identity is what a manifest's entries are known by between attempts. The
// first commit after an upgrade to version 3 gives them row ids under the same path.
func identity(m iceberg.ManifestFile) string {
	if m.FirstRowID() == nil {
		return m.FilePath()
	}
	return fmt.Sprint(m.FilePath(), " ", *m.FirstRowID())
}
