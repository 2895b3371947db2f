package snapshot

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/deletes"
	"sinter/shared/expiry"
	"sinter/shared/manifests"
	"sinter/shared/names"
	"sinter/shared/partition"
)

// Overwrite is a snapshot on main that adds files which the table once had, and removes others.
type Overwrite struct {
	// ID is stored before the first call, and stays the same on every later one.
	ID    int64
	Table names.Table
	Job   string
	// Decide is called on the very metadata that each attempt replaces. It returns nil if there is nothing to commit.
	Decide func(*catalog.Table) (*Swap, error)
}

// Swap is what an Overwrite changes at one head. All entries were read whole.
type Swap struct {
	// Add keep their data sequence numbers, so the same deletes apply to them as before, and their row ids.
	Add, Remove []iceberg.ManifestEntry
	// Keep are the head's manifests that stay, and Rewrite those that have any of Remove. The others have no live file.
	Keep, Rewrite []iceberg.ManifestFile
	// Removers are the snapshots that had removed any of Add. Each gets the tag of expiry.GuardTag.
	Removers []int64
	// Summary has further keys for the snapshot's.
	Summary iceberg.Properties
}

// Overwrite commits one. After an error the outcome is unknown: call it again to find out.
func (p Producer) Overwrite(ctx context.Context, o Overwrite) (dropped []string, _ error) {
	var reader manifests.Reader
	return p.retry(ctx, o.Table, func(t *catalog.Table) ([]table.Requirement, []table.Update, error) {
		m := t.Metadata
		if m.SnapshotByID(o.ID) != nil {
			return nil, nil, nil
		}
		swap, err := o.Decide(t)
		if err != nil || swap == nil {
			return nil, nil, err
		}
		list, err := swap.write(ctx, t, &reader, o.ID)
		if err != nil {
			return nil, nil, err
		}
		summary, err := swap.summary(m, o.Job)
		if err != nil {
			return nil, nil, err
		}
		// As with the removal, no other branch follows.
		updates, err := addSnapshot(ctx, t, table.MainBranch, draft{id: o.ID, now: p.Now(), list: list, summary: summary, removesRows: true})
		for _, id := range swap.Removers {
			updates = append(updates, table.NewSetSnapshotRefUpdate(expiry.GuardTag(id), id, table.TagRef, math.MaxInt64, 0, 0))
		}
		return onHead(t, table.MainBranch), updates, err
	})
}

// write stores the new manifests, and returns all that the snapshot lists.
func (s *Swap) write(ctx context.Context, t *catalog.Table, reader *manifests.Reader, id int64) ([]iceberg.ManifestFile, error) {
	specs := partition.SpecsOf(t.Metadata)
	current := manifests.NewWriter(t, specs, id)
	for _, entry := range s.Add {
		if err := current.Add(ctx, entry); err != nil {
			return nil, err
		}
	}
	removals := manifests.NewWriter(t, specs, id)
	goes := map[deletes.ID]bool{}
	for _, entry := range s.Remove {
		goes[deletes.IDOf(entry)] = true
		// Java's expiry would delete the whole Puffin file, which may hold other vectors.
		if entry.DataFile().ContentOffset() != nil {
			continue
		}
		gone := iceberg.NewManifestEntry(iceberg.EntryStatusDELETED, &id, new(entry.SequenceNum()), entry.FileSequenceNum(), entry.DataFile())
		if err := removals.Add(ctx, gone); err != nil {
			return nil, err
		}
	}
	var kept []iceberg.ManifestFile
	rewrite := slices.Clone(s.Rewrite)
	for _, m := range s.Keep {
		if manifests.Incomplete(m, specs, t.Metadata.Version()) {
			rewrite = append(rewrite, m)
		} else {
			kept = append(kept, m)
		}
	}
	err := reader.Each(ctx, t.Store, rewrite, manifests.Whole, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		if !manifests.Live(entry) || goes[deletes.IDOf(entry)] {
			return nil
		}
		return current.Keep(ctx, entry)
	})
	if err != nil {
		return nil, err
	}
	written, err := manifests.FinishAll(ctx, current, removals)
	return append(written, kept...), err
}

// summary says overwrite, so that streaming readers do not take the rows for new ones, and other writers check them for conflicts.
func (s *Swap) summary(m table.Metadata, jobID string) (*table.Summary, error) {
	parser := deletes.NewTable(partition.SpecsOf(m), m.CurrentSchema(), m.Schemas())
	c := counts{}
	if err := c.addEntries(parser, s.Add, "added", "added"); err != nil {
		return nil, err
	}
	if err := c.addEntries(parser, s.Remove, "deleted", "removed"); err != nil {
		return nil, err
	}
	summary := replaceSummary(jobID, m.CurrentSnapshot(), c, c.changes())
	summary.Operation = table.OpOverwrite
	maps.Copy(summary.Properties, s.Summary)
	return summary, nil
}

// addEntries counts files. A summary has one verb for data files and their rows, and another for all else.
func (c counts) addEntries(parser deletes.Table, entries []iceberg.ManifestEntry, dataVerb, verb string) error {
	for _, entry := range entries {
		file := entry.DataFile()
		if file.ContentType() == iceberg.EntryContentData {
			c[dataVerb+"-data-files"]++
			c[dataVerb+"-records"] += file.Count()
			c[verb+"-files-size"] += file.FileSizeBytes()
			continue
		}
		f, err := parser.Parse(entry)
		if err != nil {
			return err
		}
		c.addDelete(verb, f)
	}
	return nil
}
