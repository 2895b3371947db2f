package merge

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/objects"
)

// schemaKey is where a file's own metadata has the table's schema.
const schemaKey = "iceberg.schema"

// finish writes the page indexes and the footer. The object is not stored until complete.
func (o *output) finish(more ...footer.KeyValue) (Output, error) {
	if o.avro != nil {
		return o.finishAvro(more)
	}
	leaves := o.settings.schema.leaves
	meta := footer.File{
		Version:      1,
		CreatedBy:    createdBy,
		Schema:       o.settings.schema.elements,
		KeyValues:    append(more, footer.KeyValue{Key: schemaKey, Value: string(o.settings.schemaJSON)}),
		ColumnOrders: slices.Repeat([]format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}, len(leaves)),
	}
	result := Output{Input: Input{Path: o.path}, Partition: o.partition}
	stats := make([]column.Stats, len(leaves))
	sizes := make([]int64, len(leaves))
	for _, written := range o.groups {
		group := footer.RowGroup{NumRows: written.rows, FileOffset: written.chunks[0].Meta.Start()}
		for i, c := range written.chunks {
			group.Columns = append(group.Columns, footer.Chunk{Meta: c.Meta})
			group.CompressedSize += c.Meta.CompressedSize
			group.UncompressedSize += c.Meta.UncompressedSize
			stats[i].Merge(leaves[i].t, c.Stats)
			sizes[i] += c.Meta.CompressedSize
		}
		meta.RowGroups = append(meta.RowGroups, group)
		meta.NumRows += written.rows
		result.SplitOffsets = append(result.SplitOffsets, group.FileOffset)
	}
	if err := o.writeTail(&meta); err != nil {
		return Output{}, err
	}
	result.Size = o.offset
	result.Rows = meta.NumRows
	result.Metrics = newMetrics(o.settings, stats, sizes)
	return result, nil
}

// complete stores a finished output, and returns once it is verified.
func (o *output) complete(ctx context.Context, store objects.Store) (err error) {
	defer recoverInto(&err)
	defer o.abort()
	if err := o.object.Finish(); err != nil {
		return err
	}
	if err := o.sent.checkArrival(ctx, store, o.path, o.object); err != nil {
		return o.failed(err)
	}
	return o.comparing.Wait()
}

// writeTail writes the page indexes, and then the footer that points to them.
func (o *output) writeTail(meta *footer.File) error {
	if err := o.writeColumnIndexes(meta); err != nil {
		return err
	}
	if err := o.writeOffsetIndexes(meta); err != nil {
		return err
	}
	tail, err := footer.Marshal(meta)
	if err != nil {
		return err
	}
	tail = binary.LittleEndian.AppendUint32(tail, uint32(len(tail)))
	tail = append(tail, footer.Magic...)
	if err := o.write(tail); err != nil {
		return err
	}
	return o.failed(o.compareFooter(tail))
}

func (o *output) writeColumnIndexes(meta *footer.File) (err error) {
	for g, group := range o.groups {
		for i, c := range group.chunks {
			entry := &meta.RowGroups[g].Columns[i]
			entry.ColumnIndexOffset, entry.ColumnIndexLength, err = o.writeOptional(c.ColumnIndex)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *output) writeOffsetIndexes(meta *footer.File) error {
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
	return nil
}
