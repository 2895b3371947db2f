package merge

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"sinter/shared/buffers"
	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/objects"
)

// createdBy has the shape that Parquet's Java reader parses; it ignores the statistics of any other.
const createdBy = "sinter version 1.0.0 (build sinter)"

// output is a file being written, and the record that it is verified against.
type output struct {
	ctx      context.Context
	settings *settings
	path     string
	object   objects.Writer
	offset   int64
	rows     int64
	sent     sent
	placement

	groups []writtenGroup
	// chunks belong to the row group being written.
	chunks    []writtenChunk
	copyStart int64
	// comparing decodes the latest chunks, which stay in memory until then.
	comparing errgroup.Group
	// avro is nil for Parquet.
	avro *avroOutput
}

type writtenGroup struct {
	rows   int64
	chunks []writtenChunk
}

// writtenChunk is a chunk in place. Its offsets are the file's. A spliced one has no Sum of its values.
type writtenChunk struct {
	column.Chunk
	// offset and length are where its bytes went.
	offset, length int64
}

// encodedChunk is a chunk whose pages are being both written and verified.
type encodedChunk struct {
	writtenChunk
	leaf *node
	// oneIsDone is set by the first of the two to finish.
	oneIsDone atomic.Bool
}

// release recycles the pages once both are done with them.
func (c *encodedChunk) release() {
	if !c.oneIsDone.Swap(true) {
		return
	}
	for i, page := range c.Pages {
		buffers.Put(page)
		c.Pages[i] = nil
	}
}

func createOutput(ctx context.Context, store objects.Store, path string, s *settings) (*output, error) {
	if s.avro != nil {
		path = avroLocation(path)
	}
	object, err := store.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	o := &output{ctx: ctx, settings: s, path: path, object: object}
	if s.avro != nil {
		return o, o.beginAvro()
	}
	return o, o.write([]byte(footer.Magic))
}

func (o *output) abort() {
	o.object.Abort()
	_ = o.comparing.Wait()
	if o.avro != nil {
		o.avro.disk.Close()
	}
}

func (o *output) write(data []byte) error {
	o.sent.add(data)
	return o.send(data)
}

// send is write for bytes that are already in the checksum.
func (o *output) send(data []byte) error {
	o.offset += int64(len(data))
	if _, err := o.object.Write(data); err != nil {
		return storageError{err}
	}
	return nil
}

func (o *output) beginCopy() { o.copyStart = o.offset }

// endCopy records a chunk whose pages were written since beginCopy.
func (o *output) endCopy(chunk column.Chunk) {
	c := place(chunk, o.settings.schema.leaves[len(o.chunks)], o.copyStart)
	c.length = o.offset - o.copyStart
	o.chunks = append(o.chunks, c)
}

// addEncoded finishes the chunks of the next columns of a row group, and writes them while they are verified.
func (o *output) addEncoded(rows int64, writers ...columnWriter) error {
	finished := make([]column.Chunk, len(writers))
	err := eachColumn(o.ctx, len(writers), func(i int) (err error) {
		finished[i], err = writers[i].Finish()
		return err
	})
	if err != nil {
		return err
	}
	if err := o.comparing.Wait(); err != nil {
		return err
	}
	if o.avro != nil {
		o.endAvroBlocks(rows, finished)
		return nil
	}
	chunks := make([]*encodedChunk, len(finished))
	start := o.offset
	for i, chunk := range finished {
		leaf := o.settings.schema.leaves[len(o.chunks)+i]
		chunks[i] = &encodedChunk{writtenChunk: place(chunk, leaf, start), leaf: leaf}
		start += chunk.Meta.CompressedSize
		// The checksum comes first. A change to a page then shows either in its values, or on arrival.
		for _, page := range chunk.Pages {
			o.sent.add(page)
		}
	}
	group := len(o.groups)
	o.startComparing(func() error { return o.compareChunks(group, rows, chunks) })
	for _, c := range chunks {
		if err := o.writeChunk(c); err != nil {
			return err
		}
	}
	return nil
}

func (o *output) writeChunk(c *encodedChunk) error {
	defer c.release()
	written := writtenChunk{Chunk: c.Chunk, offset: o.offset}
	written.Pages = nil
	for _, page := range c.Pages {
		if err := o.send(page); err != nil {
			return err
		}
	}
	written.length = o.offset - written.offset
	o.chunks = append(o.chunks, written)
	return nil
}

// place gives a chunk the offsets that it has if it begins at start.
func place(chunk column.Chunk, leaf *node, start int64) writtenChunk {
	c := writtenChunk{Chunk: chunk, offset: start}
	c.Meta.Path = leaf.path
	c.Meta.DictionaryPageOffset = 0
	if c.Meta.DataPageOffset > 0 {
		c.Meta.DictionaryPageOffset = start
	}
	c.Meta.DataPageOffset += start
	for i := range c.Locations {
		c.Locations[i].Offset += start
	}
	return c
}

// endGroup follows the row group with its bloom filters, so that they need not wait in memory.
func (o *output) endGroup(rows int64) error {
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
	o.groups = append(o.groups, writtenGroup{rows, o.chunks})
	o.chunks = nil
	o.rows += rows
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

func (o *output) copiedPages() (pages int) {
	for _, group := range o.groups {
		for i := range group.chunks {
			pages += group.chunks[i].CopiedPages
		}
	}
	return pages
}
