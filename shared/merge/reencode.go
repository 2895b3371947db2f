package merge

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"sinter/shared/merge/column"
)

// transcoder decodes one column of the inputs and encodes it for the output.
type transcoder struct {
	leafReader
	filter column.Filter
	writer columnWriter
	// copiesPages lets large plain pages pass without being compressed again.
	copiesPages bool
}

// columnWriter is a *column.Writer, or an *avroColumn.
type columnWriter interface {
	Write(column.Vector) error
	WriteCoded(column.Vector, column.Codes) error
	Size() int64
	EndPage() error
	Finish() (column.Chunk, error)
}

// newTranscoders takes about how many rows a row group will have, or 0.
func newTranscoders(s *settings, rows int64, memory *readerMemory) []*transcoder {
	transcoders := make([]*transcoder, len(s.schema.leaves))
	for i, leaf := range s.schema.leaves {
		options := s.options[i]
		options.ChunkRows = rows
		transcoders[i] = &transcoder{
			leafReader:  leafReader{leaf: leaf, memory: memory},
			writer:      column.NewWriter(leaf.t, options),
			copiesPages: !s.reencodeAll,
		}
	}
	return transcoders
}

// add appends the live rows of a piece.
func (t *transcoder) add(p piece) error {
	from := p.source.origins[t.leaf.leaf]
	if from.node == nil || !from.storedAlike() || isLineage(t.leaf) {
		return t.readLive(p, t.writer.Write) // the values may not be the stored ones
	}
	if p.decoded != nil {
		return t.readLive(p, t.writer.Write) // it has no dictionary
	}
	t.reader.OfferPages = t.copiesPages
	return t.readLive(p, func(v column.Vector) error {
		codes := t.reader.Codes()
		if p.dropped > 0 {
			codes = t.filter.Codes(codes)
		}
		return t.writer.WriteCoded(v, codes)
	})
}

func (t *transcoder) readLive(p piece, emit func(column.Vector) error) error {
	if p.dropped == 0 {
		return t.read(p, emit)
	}
	t.filter.Reset(p.dead)
	return t.read(p, func(v column.Vector) error { return emit(t.filter.Apply(t.leaf.t, v)) })
}

// openGroup is the row group that small row groups are re-encoded into.
type openGroup struct {
	columns []*transcoder
	// rows includes the queued ones.
	rows        int64
	queued      []piece
	queuedBytes int64
	// spent are the files that only queued pieces still read.
	spent []*file
	// avro is nil for Parquet.
	avro *avroGroup
}

// newOpenGroup takes about how many rows a row group will have, or 0.
func newOpenGroup(s *settings, rows int64, memory *readerMemory) *openGroup {
	columns := newTranscoders(s, rows, memory)
	return &openGroup{columns: columns, avro: newAvroGroup(s, columns)}
}

// retire releases a file, of which no more will be queued, once its pieces are encoded.
func (g *openGroup) retire(f *file) {
	if len(g.queued) == 0 {
		f.release()
	} else {
		g.spent = append(g.spent, f)
	}
}

func (g *openGroup) queue(p piece, bytes int64) {
	g.queued = append(g.queued, p)
	g.queuedBytes += bytes
	g.rows += p.live()
}

// encode takes in the queued pieces, and any rows that were given to the columns' writers.
func (g *openGroup) encode(ctx context.Context) error {
	if err := g.encodeQueued(ctx); err != nil || g.avro == nil {
		return err
	}
	return g.avro.encode(ctx, g.rows)
}

// encodeQueued takes each column through all queued pieces, so that its buffers stay in cache.
func (g *openGroup) encodeQueued(ctx context.Context) error {
	queued := g.queued
	g.queued, g.queuedBytes = nil, 0
	if len(queued) == 0 {
		return nil
	}
	// The largest start first, so that no core is left alone with one at the end.
	columns := slices.SortedStableFunc(slices.Values(g.columns), func(a, b *transcoder) int {
		return cmp.Compare(b.writer.Size(), a.writer.Size())
	})
	err := eachWriter(ctx, columns, func(i int) error {
		for _, p := range queued {
			if err := columns[i].add(p); err != nil {
				return err
			}
		}
		return nil
	})
	for _, f := range g.spent {
		f.release()
	}
	g.spent = nil
	return err
}

// eachWriter is eachColumn for work that fills pages. Cores that run out of columns compress the pages of the others.
func eachWriter(ctx context.Context, columns []*transcoder, work func(i int) error) error {
	workers := newCrew(runtime.GOMAXPROCS(0))
	return workers.run(ctx, len(columns), func(i int) error {
		if w, isParquet := columns[i].writer.(*column.Writer); isParquet {
			w.Helpers = workers
			defer func() { w.Helpers = nil }()
		}
		return work(i)
	})
}

func (g *openGroup) endPages(ctx context.Context) error {
	if g.avro != nil {
		return g.avro.endBlock(ctx)
	}
	return eachColumn(ctx, len(g.columns), func(i int) error { return g.columns[i].writer.EndPage() })
}

func (g *openGroup) size() (bytes int64) {
	if g.avro != nil {
		return g.avro.size()
	}
	for _, c := range g.columns {
		bytes += c.writer.Size()
	}
	return bytes
}

// writeTo ends the row group.
func (g *openGroup) writeTo(ctx context.Context, out *output) error {
	if err := g.encode(ctx); err != nil {
		return err
	}
	if err := g.endPages(ctx); err != nil {
		return err
	}
	if g.avro != nil {
		if err := g.avro.writeTo(out); err != nil {
			return err
		}
	}
	writers := make([]columnWriter, len(g.columns))
	for i, c := range g.columns {
		writers[i] = c.writer
	}
	if err := out.addEncoded(g.rows, writers...); err != nil {
		return err
	}
	rows := g.rows
	g.rows = 0
	return out.endGroup(rows)
}
