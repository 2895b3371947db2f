package merge

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"

	"sinter/shared/binpack/datafile"
	"sinter/shared/manifests/avroblock"
	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/merge/internal/spool"
)

// avroOutput is what an output has beside the rest, if it is Avro.
type avroOutput struct {
	header avroblock.Header
	// headerBytes are the header as it was first known. With blocks, those of the open row group, they make a file to verify.
	headerBytes []byte
	blocks      [][]byte
	// waiting, unless it is nil, keeps the blocks on disk until the header is known.
	waiting *spool.Queue
	disk    spool.File
}

// avroLocation corrects the extension of a new file. Those who name files need not know the table's format.
func avroLocation(location string) string {
	if stem, found := strings.CutSuffix(location, ".parquet"); found {
		return stem + ".avro"
	}
	return location
}

func (o *output) beginAvro() (err error) {
	s := o.settings.avro
	o.avro = &avroOutput{header: avroblock.Header{Meta: map[string][]byte{
		avroblock.SchemaKey: s.schemaJSON,
		avroblock.CodecKey:  []byte(s.codec),
		schemaKey:           o.settings.schemaJSON,
	}}}
	_, _ = rand.Read(o.avro.header.Sync[:]) // it never fails
	o.avro.headerBytes, err = o.avro.header.Bytes()
	if err != nil {
		return err
	}
	if s.sorted {
		o.avro.waiting = o.avro.disk.NewQueue()
		return nil
	}
	return o.write(o.avro.headerBytes)
}

func (o *output) addAvroBlock(block []byte) error {
	block = append(block, o.avro.header.Sync[:]...)
	o.avro.blocks = append(o.avro.blocks, block)
	if o.avro.waiting == nil {
		return o.write(block)
	}
	o.offset += int64(len(block))
	return o.avro.waiting.Put(block)
}

// endAvroBlocks takes what went into the blocks of a row group, and starts to verify them.
func (o *output) endAvroBlocks(rows int64, chunks []column.Chunk) {
	for _, chunk := range chunks {
		o.chunks = append(o.chunks, writtenChunk{Chunk: chunk})
	}
	stored := newPieces(0, append([][]byte{o.avro.headerBytes}, o.avro.blocks...)...)
	o.avro.blocks = nil
	o.startComparing(func() error { return o.compareAvro(stored, rows, chunks) })
}

// writeWaiting writes the header with more entries, and then all the blocks.
func (o *output) writeWaiting(more []footer.KeyValue) error {
	for _, entry := range more {
		o.avro.header.Meta[entry.Key] = []byte(entry.Value)
	}
	header, err := o.avro.header.Bytes()
	if err != nil {
		return err
	}
	size := int64(len(header)) + o.offset
	o.offset = 0
	for data := bytes.Clone(header); data != nil; {
		if err := o.write(data); err != nil {
			return err
		}
		data, err = o.avro.waiting.Next(data)
		if err != nil {
			return err
		}
	}
	if o.offset != size || !o.avro.isHeader(header) {
		return o.failed(errors.New("it has another header or other blocks than were verified"))
	}
	return nil
}

func (a *avroOutput) isHeader(data []byte) bool {
	header, rest, err := avroblock.ReadHeader(data)
	return err == nil && len(rest) == 0 && header.Sync == a.header.Sync && maps.EqualFunc(header.Meta, a.header.Meta, bytes.Equal)
}

// finishAvro gives the file the metrics that it would have in Parquet, but for the sizes of its columns. Java counts only its rows.
func (o *output) finishAvro(more []footer.KeyValue) (Output, error) {
	if o.avro.waiting != nil {
		if err := o.writeWaiting(more); err != nil {
			return Output{}, err
		}
	}
	leaves := o.settings.schema.leaves
	stats := make([]column.Stats, len(leaves))
	for _, group := range o.groups {
		for i, c := range group.chunks {
			stats[i].Merge(leaves[i].t, c.Stats)
		}
	}
	metrics := newMetrics(o.settings, stats, make([]int64, len(leaves)))
	metrics.ColumnSizes = nil
	file := Input{Path: o.path, Size: o.offset, Rows: o.rows, Format: datafile.Avro}
	return Output{Input: file, Metrics: metrics, Partition: o.partition}, nil
}

// compareAvro decodes a row group's blocks by the file's own header, and compares the values with what went in.
func (o *output) compareAvro(stored *pieces, count int64, chunks []column.Chunk) error {
	f, err := openAvroHeader(o.ctx, stored, o.path, stored.spans[len(stored.spans)-1].end(), 0)
	if err != nil {
		return err
	}
	defer f.release()
	leaves := o.settings.schema.leaves
	if len(f.schema.leaves) != len(leaves) {
		return errors.New("its header has other columns than were written")
	}
	wanted := make([]bool, len(leaves))
	for i := range wanted {
		wanted[i] = true
	}
	rows := f.avroRows(wanted)
	defer rows.close()
	if err := compareAvroGroup(rows, leaves, count, chunks, o.placement); err != nil {
		return err
	}
	if rows.blocks.more() || !rows.decoder.Exhausted() {
		return errors.New("it holds more rows than were written")
	}
	return nil
}

func compareAvroGroup(rows *avroRows, leaves []*node, count int64, chunks []column.Chunk, in placement) error {
	digests := make([]column.Digest, len(leaves))
	stats := make([]column.Stats, len(leaves))
	for left := count; left > 0; {
		batch, err := rows.next(left)
		if err != nil {
			return err
		}
		for i, v := range batch.Columns {
			digests[i].Add(v)
			stats[i].Add(leaves[i].t, v)
			if err := in.check(leaves[i], v); err != nil {
				return fmt.Errorf("column %s: %w", leaves[i].Name, err)
			}
		}
		left -= batch.Rows
	}
	for i, leaf := range leaves {
		written := writtenChunk{Chunk: chunks[i]}
		if err := written.compare(digests[i].Finish(), stats[i]); err != nil {
			return fmt.Errorf("column %s: %w", leaf.Name, err)
		}
	}
	return nil
}
