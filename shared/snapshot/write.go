package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"

	"sinter/shared/deletes"
	"sinter/shared/manifests"
	"sinter/shared/merge"
	"sinter/shared/work"
)

// written is the manifests of an attempt. The next attempt reuses them if they would be made from the same.
type written struct {
	from      []string
	manifests []iceberg.ManifestFile
}

// write stores the manifests of a change to this head, and returns all that its snapshot lists.
func (c *commit) write(ctx context.Context, h *head, ch change) ([]iceberg.ManifestFile, error) {
	dead := idsOf(ch.dead)
	var kept []iceberg.ManifestFile
	var data, deleteFiles rewriting
	for _, m := range h.manifests {
		found := c.read[identity(m)]
		if found == nil {
			kept = append(kept, m)
			continue
		}
		into := &data
		if m.ManifestContent() == iceberg.ManifestContentDeletes {
			into = &deleteFiles
		}
		switch gone := found.count(ch.removed, dead); {
		case gone > 0 || manifests.Incomplete(m, c.specs, c.Base.FormatVersion):
			// A removed delete file's entry is copied, so that manifest is always read again.
			into.from = append(into.from, identity(m))
			if found.live() > gone || into == &deleteFiles {
				into.reread = append(into.reread, m)
			}
		case found.live() > 0:
			kept = append(kept, m)
		}
	}
	data.goes = func(entry iceberg.ManifestEntry) bool { return ch.removed[entry.DataFile().FilePath()] }
	deleteFiles.goes = func(entry iceberg.ManifestEntry) bool { return dead[deletes.IDOf(entry)] }
	deleteFiles.inUse = c.puffinsInUse(h, ch.dead)
	for _, f := range ch.dead {
		deleteFiles.from = append(deleteFiles.from, fmt.Sprint(f.ID, deleteFiles.inUse[f.Path]))
	}
	for _, n := range ch.chunks {
		if err := errors.Join(data.addData(c, h, n), deleteFiles.addDeletes(c, h, n, ch.added[n])); err != nil {
			return nil, err
		}
	}
	if err := c.writeManifests(ctx, h, data, &c.dataManifests); err != nil {
		return nil, err
	}
	if err := c.writeManifests(ctx, h, deleteFiles, &c.deleteManifests); err != nil {
		return nil, err
	}
	return slices.Concat(c.dataManifests.manifests, c.deleteManifests.manifests, kept), nil
}

// puffinsInUse returns the files of dead vectors that hold live ones too.
func (c *commit) puffinsInUse(h *head, dead []*deletes.File) map[string]bool {
	goes, live := map[string]int{}, map[string]int{}
	for _, f := range dead {
		goes[f.Path]++
	}
	for _, found := range c.known(h) {
		for _, path := range found.puffins {
			if goes[path] > 0 {
				live[path]++
			}
		}
	}
	inUse := map[string]bool{}
	for path, n := range live {
		inUse[path] = n > goes[path]
	}
	return inUse
}

// count returns how many of the manifest's entries go.
func (c *contents) count(removed map[string]bool, dead map[deletes.ID]bool) (n int) {
	for _, f := range c.files {
		if removed[f.Path] {
			n++
		}
	}
	for _, f := range c.deletes {
		if dead[f.ID] {
			n++
		}
	}
	return n
}

// rewriting is what the new manifests of one content are made from.
type rewriting struct {
	// from identifies the rest.
	from    []string
	entries []iceberg.ManifestEntry
	// reread are the replaced manifests that have entries to copy.
	reread []iceberg.ManifestFile
	goes   func(iceberg.ManifestEntry) bool
	// inUse are paths that get no DELETED entry, because Java's expiry deletes the whole file that one names.
	inUse map[string]bool
}

// addData records a chunk's outputs and removed inputs.
func (r *rewriting) addData(c *commit, h *head, n int) error {
	rewrite := c.Rewrites[n]
	r.from = append(r.from, strconv.Itoa(n))
	spec := c.specs[rewrite.Partition.Spec].PartitionSpec
	for _, output := range rewrite.Outputs {
		b, err := c.describeOutput(h, rewrite, output)
		if err != nil {
			return err
		}
		if rewrite.SortOrderID != 0 && !rewrite.Remains(output) {
			b.SortOrderID(rewrite.SortOrderID)
		}
		r.entries = append(r.entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &c.ID, &c.Base.Sequence, nil, b.Build()))
	}
	for _, input := range rewrite.Inputs {
		was := h.files[input.Path][0]
		b, err := describeFile(spec, was.values, iceberg.EntryContentData, was.format, merge.Output{Input: input})
		if err != nil {
			return err
		}
		if was.firstRowID != nil {
			b.FirstRowID(*was.firstRowID)
		}
		r.entries = append(r.entries, iceberg.NewManifestEntry(iceberg.EntryStatusDELETED, &c.ID, &was.Sequence, was.fileSequence, b.Build()))
	}
	return nil
}

func (r *rewriting) addDeletes(c *commit, h *head, n int, added []work.NewDelete) error {
	rewrite := c.Rewrites[n]
	outputs := outputsByPath(rewrite)
	placeOf := func(target string) (iceberg.PartitionSpec, map[int]any) {
		if output, isNew := outputs[target]; isNew {
			return c.placeOf(h, rewrite, output)
		}
		return c.specs[rewrite.Partition.Spec].PartitionSpec, h.files[target][0].values
	}
	for _, d := range added {
		spec, values := placeOf(d.Target)
		format := iceberg.FileFormat(d.Format.ManifestName())
		if d.Length > 0 {
			format = iceberg.PuffinFile
		}
		b, err := describeFile(spec, values, iceberg.EntryContentPosDeletes, format, d.Output)
		if err != nil {
			return err
		}
		if d.Length > 0 {
			b.ReferencedDataFile(d.Target).ContentOffset(d.Offset).ContentSizeInBytes(d.Length)
		}
		r.from = append(r.from, d.Path)
		entry := iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &c.ID, d.Sequence, nil, b.Build())
		if c.aside != nil {
			// Java's expiry may delete what a snapshot outside main has added, and main has the same file.
			entry = iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, &c.ID, d.Sequence, d.Sequence, entry.DataFile())
		}
		r.entries = append(r.entries, entry)
	}
	return nil
}

// writeManifests writes the new entries, and streams the surviving ones of the replaced manifests.
func (c *commit) writeManifests(ctx context.Context, h *head, r rewriting, last *written) error {
	if slices.Equal(last.from, r.from) {
		return nil
	}
	// Removals get manifests of their own, which the next commit can drop whole.
	current := manifests.NewWriter(h.Table, c.specs, c.ID)
	removals := manifests.NewWriter(h.Table, c.specs, c.ID)
	for _, entry := range r.entries {
		write := current.Add
		switch entry.Status() {
		case iceberg.EntryStatusDELETED:
			write = removals.Add
		case iceberg.EntryStatusEXISTING:
			write = current.Keep
		}
		if err := write(ctx, entry); err != nil {
			return err
		}
	}
	err := c.reader.Each(ctx, h.Store, r.reread, manifests.Whole, func(m iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		switch {
		case !manifests.Live(entry):
		case !r.goes(entry):
			return current.Keep(ctx, entry)
		case c.aside != nil: // nor may it delete what such a snapshot has removed
		case m.ManifestContent() == iceberg.ManifestContentDeletes && !r.inUse[entry.DataFile().FilePath()]:
			return removals.Add(ctx, iceberg.NewManifestEntry(iceberg.EntryStatusDELETED, &c.ID, new(entry.SequenceNum()), entry.FileSequenceNum(), entry.DataFile()))
		}
		return nil
	})
	if err != nil {
		return err
	}
	list, err := manifests.FinishAll(ctx, current, removals)
	if err != nil {
		return err
	}
	*last = written{r.from, list}
	return nil
}

func describeFile(
	spec iceberg.PartitionSpec, partition map[int]any,
	content iceberg.ManifestEntryContent, format iceberg.FileFormat, f merge.Output,
) (*iceberg.DataFileBuilder, error) {
	b, err := iceberg.NewDataFileBuilder(spec, content, f.Path, format, partition, nil, nil, f.Rows, f.Size)
	if err != nil {
		return nil, err
	}
	if len(f.SplitOffsets) > 0 {
		b.SplitOffsets(f.SplitOffsets)
	}
	m := f.Metrics
	return b.ColumnSizes(m.ColumnSizes).ValueCounts(m.ValueCounts).NullValueCounts(m.NullCounts).
		NaNValueCounts(m.NaNCounts).LowerBoundValues(m.LowerBounds).UpperBoundValues(m.UpperBounds), nil
}
