package merge

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"golang.org/x/sync/errgroup"

	"sinter/shared/merge/column"
)

// transcoder decodes one column of the inputs and encodes it for the output.
type transcoder struct {
	leafReader
	filter column.Filter
	writer *column.Writer
}

func newTranscoders(s *settings) []*transcoder {
	transcoders := make([]*transcoder, len(s.schema.leaves))
	for i, leaf := range s.schema.leaves {
		transcoders[i] = &transcoder{leafReader: leafReader{leaf: leaf}, writer: column.NewWriter(leaf.t, s.options[i])}
	}
	return transcoders
}

// add appends the living rows of a piece.
func (t *transcoder) add(p piece) error { return t.readLiving(p, t.writer.Write) }

func (t *transcoder) readLiving(p piece, emit func(column.Vector) error) error {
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
}

func newOpenGroup(s *settings) *openGroup { return &openGroup{columns: newTranscoders(s)} }

func (g *openGroup) queue(p piece, bytes int64) {
	g.queued, g.queuedBytes, g.rows = append(g.queued, p), g.queuedBytes+bytes, g.rows+p.live()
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

// ErrCrashed is a panic in one of the engine's own goroutines.
var ErrCrashed = errors.New("the Parquet engine crashed")

// eachColumn spreads work over the cores.
func eachColumn(ctx context.Context, columns int, work func(i int) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range columns {
		workers.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil { // or one file would end the whole process
					err = fmt.Errorf("%w: %v\n%s", ErrCrashed, cause, debug.Stack())
				}
			}()
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(i)
		})
	}
	return workers.Wait()
}
