package statistics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/health"
	"sinter/shared/prefetch"
	"sinter/shared/rewrite/sketch"
	"sinter/shared/work"
)

// The results of a few chunks are read ahead, as far as they have no more than maxColumns sketches together.
const concurrentResults = 4

// joinSketches returns a blob for each of a job's columns: the union of what it started from with what its chunks found.
func joinSketches(ctx context.Context, c task.Commit, t *catalog.Table, target *table.Snapshot) (blobs []blob, _ error) {
	s := c.Job.Statistics
	unions := map[int]sketch.Union{}
	for _, id := range s.Columns {
		unions[id] = sketch.NewUnion()
	}
	if err := addEarlier(ctx, c, t, unions); err != nil {
		return nil, err
	}
	if err := addChunks(ctx, c, unions); err != nil {
		return nil, err
	}
	planned := health.Schema(t.Metadata, s.SchemaID)
	if planned == nil {
		return nil, errSchemaGone
	}
	for _, id := range s.Columns {
		data, distinct, err := unions[id].Result()
		if err != nil {
			return nil, err
		}
		columnType, _ := planned.FindTypeByID(id)
		p := pedigree{hashedAs: hashedAs(columnType)}
		if slices.Contains(s.Continued, id) {
			p.removed = s.Removed
		}
		blobs = append(blobs, blob{table.BlobMetadata{
			Type: table.BlobTypeApacheDatasketchesThetaV1, SnapshotID: target.SnapshotID, SequenceNumber: target.SequenceNumber, Fields: []int32{int32(id)},
			Properties: p.mark(map[string]string{ndvKey: strconv.FormatInt(distinct, 10)}),
		}, data})
	}
	return blobs, nil
}

var errSchemaGone = errors.New("the schema that it was planned on has been removed")

func (p pedigree) mark(properties map[string]string) map[string]string {
	properties[typeKey] = p.hashedAs
	properties[removedKey] = strconv.FormatInt(p.removed, 10)
	return properties
}

func addEarlier(ctx context.Context, c task.Commit, t *catalog.Table, unions map[int]sketch.Union) error {
	s := c.Job.Statistics
	location, columns := s.Earlier, s.Continued
	if s.Partial != "" {
		location, columns = s.Partial, s.Columns
	}
	if location == "" {
		return nil
	}
	blobs, err := readPuffin(ctx, t.Store, location)
	if err != nil {
		return err
	}
	sketches := sketchesIn(blobs)
	for _, id := range columns {
		if sketches[id] == nil { // the column was added later
			continue
		}
		if err := unions[id].Add(sketches[id]); err != nil {
			return fmt.Errorf("the statistics file %s %w (%w)", location, errLost, err)
		}
	}
	return nil
}

func addChunks(ctx context.Context, c task.Commit, unions map[int]sketch.Union) error {
	type result struct {
		sketches work.Sketches
		err      error
	}
	read := func(n int) (r result) {
		if chunk := c.Job.Chunks[n]; chunk.Owner != "" { // a job that reads no file has one chunk, which never runs
			r.sketches, r.err = c.Jobs.Work.Sketches(c.Job.ID, n, chunk.Owner).Read(ctx)
		}
		return r
	}
	ahead := min(max(maxColumns/len(unions), 1), concurrentResults)
	for r := range prefetch.Ordered(ctx, slices.Values(c.Job.Commit.Chunks), ahead, read) {
		for id, stored := range r.sketches {
			r.err = cmp.Or(r.err, unions[id].Add(stored))
		}
		if r.err != nil {
			return r.err
		}
	}
	return ctx.Err()
}

// keptBlobs returns what a snapshot's new file takes over from the file that it replaces, or from an ancestor's that it would hide from Trino.
func keptBlobs(ctx context.Context, t *catalog.Table, target *table.Snapshot, counted []int) (kept []blob, _ error) {
	file := latestFile(t.Metadata, target)
	registered := blobsToKeep(t.Metadata, file, target, counted)
	if len(registered) == 0 {
		return nil, nil
	}
	stored, err := readRegistered(ctx, t.Store, file)
	isReplaced := file.SnapshotID == target.SnapshotID
	if errors.Is(err, errLost) || isLasting(err) && !isReplaced {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%w, so it is not replaced", err)
	}
	for _, b := range stored {
		isSame := func(other table.BlobMetadata) bool {
			return other.Type == b.Type && other.SnapshotID == b.SnapshotID && slices.Equal(other.Fields, b.Fields)
		}
		if !slices.ContainsFunc(registered, isSame) {
			continue
		}
		p, whole := pedigreeOf(t.Metadata, file, b.BlobMetadata)
		b.Properties = cloneProperties(b.Properties)
		delete(b.Properties, typeKey)
		delete(b.Properties, removedKey)
		if whole && isReplaced {
			p.mark(b.Properties)
		}
		kept = append(kept, b)
	}
	return kept, nil
}

// latestFile returns the statistics of a snapshot or of its nearest ancestor that has any. They may be zero.
func latestFile(m table.Metadata, target *table.Snapshot) table.StatisticsFile {
	files := filesOf(m)
	for s := range health.Ancestors(m, target) {
		if file, has := files[s.SnapshotID]; has {
			return file
		}
	}
	return table.StatisticsFile{}
}

// blobsToKeep are the sketches of the table's other columns and, from the snapshot's own file, all blobs of other kinds.
func blobsToKeep(m table.Metadata, file table.StatisticsFile, target *table.Snapshot, counted []int) []table.BlobMetadata {
	schema := m.CurrentSchema()
	return slices.DeleteFunc(slices.Clone(file.BlobMetadata), func(b table.BlobMetadata) bool {
		id, isSketch := columnOf(b)
		if !isSketch {
			return file.SnapshotID != target.SnapshotID
		}
		_, exists := schema.FindTypeByID(id)
		return !exists || slices.Contains(counted, id)
	})
}
