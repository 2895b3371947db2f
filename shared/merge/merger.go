package merge

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// merger is one pass over the inputs. It decides which path each row group
// takes, and where row groups and files end.
type merger struct {
	Request
	settings  *settings
	group     *openGroup
	splicer   *splicer
	sorting   *sorting // nil without an order
	out       *output  // nil between files
	verifiers *errgroup.Group
	result    Result
	// unplaced are the moves into the open row group, whose place in the file is not known yet.
	unplaced []*Move

	// Input bytes taken and still to come, and the bytes of finished outputs:
	// together they predict how much output remains.
	taken, toCome float64
	finished      int64
}

func newMerger(request Request, s *settings) *merger {
	m := &merger{Request: request, settings: s, splicer: newSplicer(s), result: Result{Moves: Moves{}}}
	var rows int64
	for _, input := range m.Inputs {
		rows += max(input.Rows, 0) - m.Deleted.within(input)
		m.toCome += m.liveBytes(input)
	}
	groupShare := min(float64(min(m.groupLimit(), m.Sizing.Target))/(m.toCome+1), 1)
	m.group = &openGroup{columns: newTranscoders(s, min(int64(float64(rows)*groupShare), s.rowGroupRows))}
	return m
}

func (m *merger) run(ctx context.Context) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m.verifiers, ctx = errgroup.WithContext(ctx)
	m.verifiers.SetLimit(1)
	err := m.mergeAll(ctx)
	if err != nil {
		// A failed verification cancels the merge, and is then the real cause.
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		cancel()
	}
	if m.out != nil {
		m.out.abort()
	}
	return m.result, cmp.Or(err, m.verifiers.Wait())
}

func (m *merger) mergeAll(ctx context.Context) error {
	if m.Order != nil {
		if err := m.startSorting(); err != nil {
			return err
		}
		defer m.sorting.Close()
	}
	budget := semaphore.NewWeighted(prefetchBytes)
	var held int64
	for s := range m.sources(ctx, m.Inputs, budget) {
		if err := m.add(ctx, s); err != nil {
			return err
		}
		// Queued rows pin their files, so encode them before prefetching starves.
		held += s.held
		if held > prefetchBytes/8 {
			if err := m.encode(ctx); err != nil {
				return err
			}
			budget.Release(held)
			held = 0
		}
	}
	// Cancellation ends the loop early, and must not pass for the last input.
	if err := ctx.Err(); err != nil {
		return err
	}
	if m.sorting != nil {
		if err := m.sortOut(ctx); err != nil {
			return err
		}
	}
	return m.endFile(ctx)
}

func (m *merger) liveBytes(input Input) float64 {
	return float64(max(input.Size, 0)) * (1 - float64(m.Deleted.within(input))/float64(max(input.Rows, 1)))
}

func (m *merger) add(ctx context.Context, s *source) error {
	if s.err != nil {
		left, isInputs := errors.AsType[*InputError](s.err)
		if !isInputs {
			return s.err
		}
		m.result.Left = append(m.result.Left, left)
		m.toCome -= m.liveBytes(s.Input)
		return nil
	}
	m.toCome += m.liveBytes(s.actual()) - m.liveBytes(s.Input)
	for whole := range s.groups() {
		dead := m.Deleted.between(s.Path, whole.start, whole.start+whole.rows)
		if dead == whole.rows {
			continue
		}
		var err error
		whole.view, err = s.withGroup(whole.group)
		if err != nil {
			return blame(s.Path, err)
		}
		switch {
		case m.sorting != nil:
			err = m.sortIn(ctx, whole)
		case dead == 0 && !m.Reencode && m.spliceable(whole):
			err = m.splice(ctx, whole)
		default:
			err = m.reencode(ctx, whole)
		}
		if err != nil {
			return err
		}
		m.group.retire(whole.view)
	}
	m.group.retire(s.file)
	m.result.add(s, m.Deleted)
	return nil
}

func (m *merger) take(p piece) {
	bytes := float64(p.source.size) * float64(p.live()) / float64(p.source.rows)
	m.taken, m.toCome = m.taken+bytes, m.toCome-bytes
}

// Smaller row groups slow readers down by more than about 8%.
const (
	spliceRows  = 50_000
	spliceBytes = 32 << 20
)

// spliceable reports whether a row group is large enough to keep, within the
// table's limits, and has columns that can be copied.
func (m *merger) spliceable(p piece) bool {
	limit := min(m.settings.rowGroupBytes, m.Sizing.Target)
	size := p.group.CompressedSize
	return (p.rows >= spliceRows || size >= spliceBytes) &&
		p.rows <= m.settings.rowGroupRows && size <= min(limit+limit/4, m.Sizing.Max) && m.splicer.worthwhile(p)
}

func (m *merger) splice(ctx context.Context, p piece) error {
	if err := m.encode(ctx); err != nil {
		return err
	}
	if endsBefore(m.Sizing, p.group.CompressedSize, m.fileSize(), m.fileGoal()) {
		if err := m.endFile(ctx); err != nil {
			return err
		}
	}
	if err := m.ensureFile(ctx); err != nil {
		return err
	}
	m.take(p)
	m.result.SplicedRows += p.rows
	m.result.Moves.add(p, len(m.result.Outputs), m.out.rows)
	return m.splicer.splice(m.out, p)
}

// endsBefore reports whether a file of this size should end without the next row group, which cannot be divided.
// One under three quarters of the target goes on while it can, or the next round would rewrite it.
func endsBefore(s Sizing, group, size, goal int64) bool {
	overflows := size+group > s.Max
	nearerWithout := size+group/2 > goal && size >= s.Target-s.Target/4
	return size > 0 && (overflows || nearerWithout)
}

// reencode queues a row group in steps small enough to end row groups and files near their sizes.
func (m *merger) reencode(ctx context.Context, whole piece) error {
	stepBytes := min(m.groupLimit(), m.Sizing.Target)/16 + 1
	bytesPerRow := whole.group.UncompressedSize/whole.rows + 1
	for p := whole; p.first < whole.rows; p.first += p.rows {
		p.rows = min(whole.rows-p.first, stepBytes/bytesPerRow+1, m.settings.rowGroupRows-m.group.rows)
		p.dead, p.dropped = m.Deleted.mask(p.source.Path, p.position(), p.rows)
		if p.live() > 0 {
			m.unplaced = append(m.unplaced, m.result.Moves.add(p, 0, m.group.rows))
		}
		m.group.queue(p, p.rows*bytesPerRow)
		m.take(p)
		if m.group.queuedBytes >= stepBytes || m.group.rows == m.settings.rowGroupRows {
			if err := m.encode(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *merger) groupLimit() int64 { return min(m.settings.rowGroupBytes, maxRowGroupBytes) }

// encode takes in the queued rows, and ends the row group or the file if it is full.
func (m *merger) encode(ctx context.Context) error {
	if err := m.group.encode(ctx); err != nil {
		return err
	}
	if m.group.rows == m.settings.rowGroupRows {
		if err := m.endGroup(ctx); err != nil {
			return err
		}
	}
	if m.group.size() < m.groupLimit() && m.fileSize() < m.fileGoal() {
		return nil
	}
	// The sizes were estimates. Look again with the open pages compressed.
	if err := m.group.endPages(ctx); err != nil {
		return err
	}
	switch nearly := func(size, limit int64) bool { return size >= limit-limit/16 }; {
	case nearly(m.fileSize(), m.fileGoal()):
		return m.endFile(ctx)
	case nearly(m.group.size(), m.groupLimit()):
		return m.endGroup(ctx)
	}
	return nil
}

func (m *merger) fileSize() int64 {
	if m.out == nil {
		return m.group.size()
	}
	return m.out.offset + m.group.size()
}

// fileGoal is the size at which the current file ends, chosen so that the
// remaining files come out equal and none is a small remainder.
func (m *merger) fileGoal() int64 {
	size := m.fileSize()
	remaining := size
	if m.taken > 0 {
		remaining += int64(max(m.toCome, 0) * float64(m.finished+size) / m.taken)
	}
	files := m.Sizing.Files(remaining)
	if files == 1 {
		return m.Sizing.Max
	}
	return remaining / files
}

func (m *merger) ensureFile(ctx context.Context) (err error) {
	if m.out == nil {
		m.out, err = createOutput(ctx, m.Store, m.NewLocation(), m.settings)
	}
	return err
}

func (m *merger) endGroup(ctx context.Context) error {
	if m.group.rows == 0 {
		return nil
	}
	if err := m.ensureFile(ctx); err != nil {
		return err
	}
	for _, move := range m.unplaced {
		move.Output, move.To = len(m.result.Outputs), move.To+m.out.rows
	}
	m.unplaced = nil
	return m.group.writeTo(ctx, m.out)
}

func (m *merger) endFile(ctx context.Context) error {
	if err := m.endGroup(ctx); err != nil || m.out == nil {
		return err
	}
	out := m.out
	finished, err := out.finish(m.Table.Schema, m.sorting.endFile()...)
	if err != nil {
		return err
	}
	m.out, m.finished = nil, m.finished+finished.Size
	m.result.Outputs = append(m.result.Outputs, finished)
	m.verifiers.Go(func() error { return out.complete(ctx, m.Store) })
	return nil
}
