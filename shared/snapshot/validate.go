package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/deletes"
	"sinter/shared/health"
	"sinter/shared/manifests"
	"sinter/shared/partition"
	"sinter/shared/work"
)

// checkTable says why nothing planned on Base may be committed to this table, and is otherwise empty.
func (r Replace) checkTable(m table.Metadata, now time.Time) string {
	_, descends := health.SnapshotsSince(m, r.Base.SnapshotID)
	switch {
	case m.TableUUID().String() != r.Base.TableUUID:
		return "the table was dropped and created again"
	case m.Version() != r.Base.FormatVersion:
		return "the table's format version changed"
	case !descends:
		return fmt.Sprintf("the current snapshot does not descend from the planned one (%d): the table was rolled back, or its history expired", r.Base.SnapshotID)
	case now.After(r.NotAfter):
		return "the new files are too old to commit safely"
	}
	return health.Unsupported(m)
}

// validation is what has been read of the manifests of all heads so far.
type validation struct {
	specs partition.Specs
	// wanted holds the path of every input.
	wanted     map[string]bool
	partitions partition.Set
	// read has each manifest that was read, by path.
	read map[string]*contents
	// deletes only grows. A delete file that has since been removed can cause a needless rejection, never a wrong commit.
	deletes *deletes.Index
}

// contents is what a manifest holds of interest.
type contents struct {
	inputs []iceberg.ManifestEntry
	// others counts its other live files.
	others int
}

// liveInputs are the head's entries for the inputs, by path.
type liveInputs map[string][]iceberg.ManifestEntry

// checkFiles compares each rewrite with the head's live files and deletes,
// whatever operations brought those about.
func (c *commit) checkFiles(ctx context.Context, t *catalog.Table, head []iceberg.ManifestFile) (liveInputs, map[int]string, error) {
	if err := c.readNewManifests(ctx, t, head); err != nil {
		return nil, nil, err
	}
	live := liveInputs{}
	for _, m := range head {
		if found := c.read[m.FilePath()]; found != nil {
			for _, entry := range found.inputs {
				path := entry.DataFile().FilePath()
				live[path] = append(live[path], entry)
			}
		}
	}
	rejected := map[int]string{}
	for n, rewrite := range c.Rewrites {
		if reason := c.checkRewrite(rewrite, live); reason != "" {
			rejected[n] = reason
		}
	}
	return live, rejected, nil
}

func (c *commit) readNewManifests(ctx context.Context, t *catalog.Table, head []iceberg.ManifestFile) error {
	if c.read == nil {
		c.specs, c.wanted, c.partitions, c.read = partition.Specs{}, map[string]bool{}, partition.Set{}, map[string]*contents{}
		c.deletes = deletes.NewIndex(c.specs)
		for _, rewrite := range c.Rewrites {
			c.partitions.Add(rewrite.Partition)
			for _, input := range rewrite.Inputs {
				if c.wanted[input.Path] {
					return fmt.Errorf("two chunks rewrote %s", input.Path)
				}
				c.wanted[input.Path] = true
			}
		}
	}
	maps.Copy(c.specs, partition.NewSpecs(t.Metadata.PartitionSpecs(), t.Metadata.CurrentSchema()))
	claim := func(m iceberg.ManifestFile) bool {
		if c.read[m.FilePath()] != nil {
			return false
		}
		c.read[m.FilePath()] = &contents{}
		return true
	}
	// Every delete manifest is read: a wrong partition summary must not bring a row back.
	if err := c.reader.Each(ctx, t.Store, manifests.Select(head, iceberg.ManifestContentDeletes, claim), manifests.WithBounds, c.noteDelete); err != nil {
		return err
	}
	data := manifests.Select(head, iceberg.ManifestContentData, func(m iceberg.ManifestFile) bool {
		return (c.partitions.MayBeIn(c.specs, m) || seemsEmpty(m) || manifests.Incomplete(m, c.specs, c.Base.FormatVersion)) && claim(m)
	})
	return c.reader.Each(ctx, t.Store, data, manifests.WithoutMetrics, c.noteDataFile)
}

// seemsEmpty reports whether the list counts only DELETED entries for a manifest. It is read before it is dropped.
func seemsEmpty(m iceberg.ManifestFile) bool { return !m.HasAddedFiles() && !m.HasExistingFiles() }

func (c *commit) noteDataFile(m iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
	switch found := c.read[m.FilePath()]; {
	case !manifests.Live(entry):
	case c.wanted[entry.DataFile().FilePath()]:
		found.inputs = append(found.inputs, entry)
	default:
		found.others++
	}
	return nil
}

func (c *commit) noteDelete(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
	file := entry.DataFile()
	// The outputs keep the inputs' partition and take the planned sequence
	// number, so a later equality delete reaches them too, if they have its keys.
	reachesOutputs := file.ContentType() == iceberg.EntryContentEqDeletes && entry.SequenceNum() > c.Base.Sequence &&
		!slices.ContainsFunc(file.EqualityFieldIDs(), func(id int) bool { return !slices.Contains(c.Base.FieldIDs, id) })
	if !manifests.Live(entry) || reachesOutputs {
		return nil
	}
	return c.deletes.Add(entry)
}

func (c *commit) checkRewrite(rewrite work.Rewrite, live liveInputs) string {
	key := rewrite.Partition.Key()
	for _, input := range rewrite.Inputs {
		switch entries := live[input.Path]; {
		case len(entries) == 0:
			return fmt.Sprintf("another commit removed %s", input.Path)
		case len(entries) > 1:
			return fmt.Sprintf("%s is in the current snapshot twice", input.Path)
		}
		entry := live[input.Path][0]
		file := entry.DataFile()
		p, err := c.specs.Of(file)
		if err != nil || p.Key() != key || file.Count() != input.Rows || file.FileSizeBytes() != input.Size || entry.SequenceNum() > c.Base.Sequence {
			return fmt.Sprintf("another commit replaced %s", input.Path)
		}
		if c.deletes.MayApply(input.Path, key, entry.SequenceNum()) {
			return fmt.Sprintf("another commit deleted rows that may be in %s", input.Path)
		}
	}
	if rewrite.Before().Rows != rewrite.After().Rows || len(rewrite.Inputs) == 0 {
		return "its outputs do not hold as many rows as its inputs"
	}
	return c.specs[rewrite.Partition.Spec].Unwritable()
}
