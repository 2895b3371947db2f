package merge

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"sinter/shared/merge/column"
)

// transcoder decodes one column of the inputs and encodes it for the output.
type transcoder struct {
	leaf    *node
	reader  column.Reader
	scratch column.Vector
	writer  *column.Writer
}

func newTranscoders(s *settings) []*transcoder {
	transcoders := make([]*transcoder, len(s.schema.leaves))
	for i, leaf := range s.schema.leaves {
		transcoders[i] = &transcoder{leaf: leaf, writer: column.NewWriter(leaf.t, s.options[i])}
	}
	return transcoders
}

// add appends a piece. The pieces of a row group arrive in order.
func (t *transcoder) add(p piece) error {
	from := p.source.origins[t.leaf.leaf]
	if from.node == nil {
		return column.Nulls(t.leaf.t, p.rows, t.writer.Write)
	}
	if p.first == 0 {
		window := min(max(residentBytes/int64(len(p.group.Columns)), 128<<10), windowBytes)
		t.reader.Reset(from.node.t, &p.group.Columns[from.node.leaf].Meta, p.group.NumRows, p.view.fetcher(window))
	}
	return p.blame(t.leaf, t.reader.Read(p.rows, func(v column.Vector) error {
		v, err := from.conversion.Apply(v, &t.scratch)
		if err != nil {
			return err
		}
		return t.writer.Write(v)
	}))
}

func (p piece) blame(leaf *node, err error) error {
	if err == nil {
		return nil
	}
	return blame(p.source.Path, fmt.Errorf("column %s: %w", strings.Join(leaf.path, "."), err))
}

// openGroup is the row group that small row groups are re-encoded into.
type openGroup struct {
	columns []*transcoder
	// rows includes the queued ones.
	rows        int64
	queued      []piece
	queuedBytes int64
}

func newOpenGroup(s *settings) *openGroup { return &openGroup{columns: newTranscoders(s)} }

func (g *openGroup) queue(p piece, bytes int64) {
	g.queued, g.queuedBytes, g.rows = append(g.queued, p), g.queuedBytes+bytes, g.rows+p.rows
}

// encode takes each column through all queued pieces, so that its buffers stay in cache.
func (g *openGroup) encode(ctx context.Context) error {
	queued := g.queued
	if g.queued, g.queuedBytes = nil, 0; len(queued) == 0 {
		return nil
	}
	return eachColumn(ctx, len(g.columns), func(i int) error {
		for _, p := range queued {
			if err := g.columns[i].add(p); err != nil {
				return err
			}
		}
		return nil
	})
}

func (g *openGroup) endPages(ctx context.Context) error {
	return eachColumn(ctx, len(g.columns), func(i int) error { return g.columns[i].writer.EndPage() })
}

func (g *openGroup) size() (bytes int64) {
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
	for _, c := range g.columns {
		if err := out.addEncoded(c.writer); err != nil {
			return err
		}
	}
	rows := g.rows
	g.rows = 0
	return out.endGroup(rows)
}

// eachColumn spreads work over the cores.
func eachColumn(ctx context.Context, columns int, work func(i int) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range columns {
		workers.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(i)
		})
	}
	return workers.Wait()
}
