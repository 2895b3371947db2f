package snapshot

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/manifests"
	"sinter/shared/merge"
)

// written is the manifests of an attempt. The next attempt reuses them if it
// commits the same chunks and replaces the same manifests.
type written struct {
	chunks    []int
	replaced  []string
	manifests []iceberg.ManifestFile
}

// write builds a new manifest list on this head, and returns the updates that commit it.
func (c *commit) write(ctx context.Context, t *catalog.Table, head []iceberg.ManifestFile, chunks []int, live liveInputs) ([]table.Update, error) {
	removed := map[string]bool{}
	for _, n := range chunks {
		for _, input := range c.Rewrites[n].Inputs {
			removed[input.Path] = true
		}
	}
	var kept, replaced []iceberg.ManifestFile
	var replacedPaths []string
	for _, m := range head {
		found := c.read[m.FilePath()]
		switch {
		case found == nil || m.ManifestContent() != iceberg.ManifestContentData:
			kept = append(kept, m)
		case found.count(removed) > 0 || manifests.Incomplete(m, c.specs, c.Base.FormatVersion):
			replaced, replacedPaths = append(replaced, m), append(replacedPaths, m.FilePath())
		case found.others+len(found.inputs) > 0:
			kept = append(kept, m)
		}
	}
	if c.written == nil || !slices.Equal(c.written.chunks, chunks) || !slices.Equal(c.written.replaced, replacedPaths) {
		fresh, err := c.writeManifests(ctx, t, replaced, chunks, live, removed)
		if err != nil {
			return nil, err
		}
		c.written = &written{chunks, replacedPaths, fresh}
	}
	return addSnapshot(ctx, t, c.ID, c.now(), slices.Concat(c.written.manifests, kept), c.summary(t.Metadata.CurrentSnapshot(), chunks))
}

// count returns how many of the manifest's inputs are among paths.
func (found *contents) count(paths map[string]bool) (n int) {
	for _, entry := range found.inputs {
		if paths[entry.DataFile().FilePath()] {
			n++
		}
	}
	return n
}

// writeManifests streams the surviving entries of the replaced manifests into
// new ones, and records the outputs and the removed inputs.
func (c *commit) writeManifests(ctx context.Context, t *catalog.Table, replaced []iceberg.ManifestFile, chunks []int, live liveInputs, removed map[string]bool) ([]iceberg.ManifestFile, error) {
	// Removals get manifests of their own, which the next commit can drop whole.
	current, removals := manifests.NewWriter(t, c.specs, c.ID), manifests.NewWriter(t, c.specs, c.ID)
	for _, n := range chunks {
		rewrite := c.Rewrites[n]
		spec, values := c.specs[rewrite.Partition.Spec].PartitionSpec, live[rewrite.Inputs[0].Path][0].DataFile().Partition()
		for _, output := range rewrite.Outputs {
			file, err := dataFile(spec, values, output)
			if err != nil {
				return nil, err
			}
			if err := current.Add(ctx, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &c.ID, &c.Base.Sequence, nil, file)); err != nil {
				return nil, err
			}
		}
		for _, input := range rewrite.Inputs {
			file, err := dataFile(spec, values, merge.Output{Input: input})
			if err != nil {
				return nil, err
			}
			was := live[input.Path][0]
			if err := removals.Add(ctx, iceberg.NewManifestEntry(iceberg.EntryStatusDELETED, &c.ID, new(was.SequenceNum()), was.FileSequenceNum(), file)); err != nil {
				return nil, err
			}
		}
	}
	withSurvivors := slices.DeleteFunc(slices.Clone(replaced), func(m iceberg.ManifestFile) bool {
		found := c.read[m.FilePath()]
		return found.others+len(found.inputs) == found.count(removed)
	})
	err := c.reader.Each(ctx, t.Store, withSurvivors, manifests.Whole, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		if !manifests.Live(entry) || removed[entry.DataFile().FilePath()] {
			return nil
		}
		return current.Keep(ctx, entry)
	})
	if err != nil {
		return nil, err
	}
	first, err := current.Finish(ctx)
	if err != nil {
		return nil, err
	}
	second, err := removals.Finish(ctx)
	return append(first, second...), err
}

func dataFile(spec iceberg.PartitionSpec, partition map[int]any, f merge.Output) (iceberg.DataFile, error) {
	b, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, f.Path, iceberg.ParquetFile, partition, nil, nil, f.Rows, f.Size)
	if err != nil {
		return nil, err
	}
	if len(f.SplitOffsets) > 0 {
		b.SplitOffsets(f.SplitOffsets)
	}
	const v1BlockSize = 64 << 20 // required by version 1, and read by nothing
	m := f.Metrics
	return b.BlockSizeInBytes(v1BlockSize).ColumnSizes(m.ColumnSizes).ValueCounts(m.ValueCounts).NullValueCounts(m.NullCounts).
		NaNValueCounts(m.NaNCounts).LowerBoundValues(m.LowerBounds).UpperBoundValues(m.UpperBounds).Build(), nil
}
