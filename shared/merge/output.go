package merge

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"

	"sinter/shared/buffers"
	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/objects"
)

// createdBy has the shape that Parquet's Java reader parses; it ignores the statistics of any other.
const createdBy = "sinter version 1.0.0 (build sinter)"

// gatherBytes joins small writes. Most of a larger page goes to storage without another copy.
const gatherBytes = 16 << 10

// output is a Parquet file being written, and the record that verify checks it against.
type output struct {
	settings *settings
	path     string
	object   objects.Writer
	buffer   *bufio.Writer
	offset   int64
	rows     int64
	hasher   xxh3.Hasher

	groups []writtenGroup
	// chunks belong to the row group being written.
	chunks    []writtenChunk
	copyStart int64
	// tail is the page indexes and the footer.
	tail extent
}

type writtenGroup struct {
	rows    int64
	chunks  []writtenChunk
	filters extent
}

// writtenChunk is a chunk in place. Its pages are gone, and its offsets are the file's.
type writtenChunk struct {
	column.Chunk
	// sum is the checksum of its bytes.
	sum uint64
	// copied is set for a spliced chunk, which has no Sum of its values.
	copied bool
}

// extent is a range of the file and the checksum of what belongs there.
type extent struct {
	offset, length int64
	sum            uint64
}

func (e extent) end() int64 { return e.offset + e.length }

func createOutput(ctx context.Context, store objects.Store, path string, s *settings) (*output, error) {
	object, err := store.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	o := &output{settings: s, path: path, object: object, buffer: bufio.NewWriterSize(object, gatherBytes)}
	return o, o.write([]byte(footer.Magic))
}

func (o *output) abort() { o.object.Abort() }

func (o *output) write(data []byte) error {
	_, _ = o.hasher.Write(data)
	o.offset += int64(len(data))
	if _, err := o.buffer.Write(data); err != nil {
		return storageError{err}
	}
	return nil
}

// beginCopy starts a range that is verified by checksum.
func (o *output) beginCopy() {
	o.hasher.Reset()
	o.copyStart = o.offset
}

func (o *output) copied() extent {
	return extent{o.copyStart, o.offset - o.copyStart, o.hasher.Sum64()}
}

// endCopy records a chunk whose pages were written since beginCopy.
func (o *output) endCopy(chunk column.Chunk) {
	copied := o.copied()
	o.place(writtenChunk{chunk, copied.sum, true}, copied.offset)
}

// addEncoded finishes the writer's chunk and writes it.
func (o *output) addEncoded(w *column.Writer) error {
	chunk, err := w.Finish()
	if err != nil {
		return err
	}
	start := o.offset
	o.beginCopy()
	for i, page := range chunk.Pages {
		if err := o.write(page); err != nil {
			return err
		}
		buffers.Put(page)
		chunk.Pages[i] = nil
	}
	o.place(writtenChunk{Chunk: chunk, sum: o.hasher.Sum64()}, start)
	return nil
}

func (o *output) place(c writtenChunk, start int64) {
	c.Meta.Path = o.settings.schema.leaves[len(o.chunks)].path
	c.Meta.DictionaryPageOffset = 0
	if c.Meta.DataPageOffset > 0 {
		c.Meta.DictionaryPageOffset = start
	}
	c.Meta.DataPageOffset += start
	for i := range c.Locations {
		c.Locations[i].Offset += start
	}
	o.chunks = append(o.chunks, c)
}

// endGroup follows the row group with its bloom filters, so that they need not wait in memory.
func (o *output) endGroup(rows int64) error {
	o.beginCopy()
	// A reader that skips pages in one column must be able to in all.
	indexed := !slices.ContainsFunc(o.chunks, func(c writtenChunk) bool { return len(c.Locations) == 0 })
	for i := range o.chunks {
		c := &o.chunks[i]
		if !indexed {
			c.Locations, c.ColumnIndex = nil, nil
		}
		var err error
		c.Meta.BloomOffset, c.Meta.BloomLength, err = o.writeOptional(c.Bloom)
		if err != nil {
			return err
		}
		c.Bloom = nil
	}
	o.groups = append(o.groups, writtenGroup{rows, o.chunks, o.copied()})
	o.chunks = nil
	o.rows = o.rows + rows
	return nil
}

// writeOptional returns where it wrote data, or zeros if there is none.
func (o *output) writeOptional(data []byte) (offset int64, length int32, err error) {
	if len(data) == 0 {
		return 0, 0, nil
	}
	offset = o.offset
	return offset, int32(len(data)), o.write(data)
}

// finish writes the page indexes and the footer. The object is not stored until complete.
func (o *output) finish(table *iceberg.Schema, more ...footer.KeyValue) (Output, error) {
	schemaJSON := o.settings.schemaJSON
	if schemaJSON == nil {
		var err error
		schemaJSON, err = json.Marshal(table)
		if err != nil {
			return Output{}, err
		}
	}
	leaves := o.settings.schema.leaves
	meta := footer.File{
		Version: 1, CreatedBy: createdBy, Schema: o.settings.schema.elements,
		KeyValues:    append(more, footer.KeyValue{Key: "iceberg.schema", Value: string(schemaJSON)}),
		ColumnOrders: slices.Repeat([]format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}, len(leaves)),
	}
	result := Output{Input: Input{Path: o.path}}
	stats, sizes := make([]column.Stats, len(leaves)), make([]int64, len(leaves))
	for _, written := range o.groups {
		group := footer.RowGroup{NumRows: written.rows, FileOffset: written.chunks[0].Meta.Start()}
		for i, c := range written.chunks {
			group.Columns = append(group.Columns, footer.Chunk{Meta: c.Meta})
			group.CompressedSize += c.Meta.CompressedSize
			group.UncompressedSize += c.Meta.UncompressedSize
			stats[i].Merge(leaves[i].t, c.Stats)
			sizes[i] += c.Meta.CompressedSize
		}
		meta.RowGroups, meta.NumRows = append(meta.RowGroups, group), meta.NumRows+written.rows
		result.SplitOffsets = append(result.SplitOffsets, group.FileOffset)
	}
	if err := o.writeTail(&meta); err != nil {
		return Output{}, err
	}
	result.Size = o.offset
	result.Rows = meta.NumRows
	result.Metrics = newMetrics(o.settings, stats, sizes)
	return result, o.buffer.Flush()
}

// complete stores a finished output, and verifies it.
func (o *output) complete(ctx context.Context, store objects.Store) (err error) {
	defer recoverInto(&err)
	defer o.abort()
	if err := o.object.Finish(); err != nil {
		return err
	}
	return verify(ctx, store, o)
}

func (o *output) writeTail(meta *footer.File) (err error) {
	o.beginCopy()
	for g, group := range o.groups {
		for i, c := range group.chunks {
			entry := &meta.RowGroups[g].Columns[i]
			entry.ColumnIndexOffset, entry.ColumnIndexLength, err = o.writeOptional(c.ColumnIndex)
			if err != nil {
				return err
			}
		}
	}
	for g, group := range o.groups {
		for i, c := range group.chunks {
			if len(c.Locations) == 0 {
				continue
			}
			index, err := footer.Marshal(&format.OffsetIndex{PageLocations: c.Locations})
			if err != nil {
				return err
			}
			entry := &meta.RowGroups[g].Columns[i]
			entry.OffsetIndexOffset, entry.OffsetIndexLength, err = o.writeOptional(index)
			if err != nil {
				return err
			}
		}
	}
	tail, err := footer.Marshal(meta)
	if err != nil {
		return err
	}
	err = o.write(append(binary.LittleEndian.AppendUint32(tail, uint32(len(tail))), footer.Magic...))
	o.tail = o.copied()
	return err
}
