package merge

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// merger is one pass over the inputs. It decides whether each row group is sorted, spliced or re-encoded.
type merger struct {
	Request
	settings  *settings
	readers   *readerMemory
	group     *openGroup
	splicer   *splicer
	sorting   *sorting // nil without an order or a split
	out       *output  // nil between files
	verifiers *errgroup.Group
	// storing and comparing are waited for only to limit memory: for finished outputs, and for the latest row group's pages.
	storing   sync.WaitGroup
	comparing *errgroup.Group
	result    Result
	// to is where a split's rows are going.
	to *destination
	// unplaced are the moves into the open row group, whose place in the file is not known yet.
	unplaced []*Move

	// Input bytes taken and still to come, and the bytes of finished outputs:
	// together they predict how much output remains.
	taken, toCome float64
	finished      int64
}

func newMerger(request Request, s *settings) *merger {
	readers := newReaderMemory(request.ReaderBudget, len(s.schema.leaves))
	m := &merger{Request: request, settings: s, readers: readers, splicer: newSplicer(s, readers), result: Result{Moves: Moves{}}}
	m.comparing = new(errgroup.Group)
	var rows int64
	for _, input := range m.Inputs {
		rows += max(input.Rows, 0) - m.Deleted.within(input)
		m.toCome += m.liveBytes(input)
	}
	groupShare := min(float64(min(m.groupLimit(), m.Sizing.Target))/(m.toCome+1), 1)
	groupRows := min(int64(float64(rows)*groupShare), s.rowGroupRows)
	m.group = newOpenGroup(s, groupRows, readers)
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
	defer m.readers.close()
	if m.Order != nil || m.Split != nil {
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
	err := m.endFile(ctx)
	m.result.Spooled = m.spooled()
	return err
}

func (m *merger) spooled() bool {
	if m.sorting != nil && m.sorting.streaming.spooled() {
		return true
	}
	return len(m.readers.spools) > 0
}

// liveBytes estimates the bytes of an input's rows that were not deleted.
func (m *merger) liveBytes(input Input) float64 {
	deletedShare := float64(m.Deleted.within(input)) / float64(max(input.Rows, 1))
	return float64(max(input.Size, 0)) * (1 - deletedShare)
}

func (m *merger) add(ctx context.Context, s *source) error {
	if s.err != nil {
		left, inputAtFault := errors.AsType[*InputError](s.err)
		if !inputAtFault {
			return s.err
		}
		m.result.Left = append(m.result.Left, left)
		m.toCome -= m.liveBytes(s.Input)
		return nil
	}
	m.toCome += m.liveBytes(s.actual()) - m.liveBytes(s.Input)
	if err := m.addRows(ctx, s); err != nil {
		return err
	}
	m.group.retire(s.file)
	m.result.add(s, m.Deleted)
	return nil
}

func (m *merger) addRows(ctx context.Context, s *source) error {
	if m.sorting != nil {
		return m.sortIn(ctx, s)
	}
	for whole := range s.groups() {
		if err := m.addGroup(ctx, whole); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) addGroup(ctx context.Context, whole piece) (err error) {
	if whole.err != nil {
		return whole.err
	}
	s := whole.source
	dead := m.Deleted.between(s.Path, whole.start, whole.start+whole.rows)
	if dead == whole.rows {
		return nil
	}
	whole.view, err = s.withGroup(whole.group)
	if err != nil {
		return blame(s.Path, err)
	}
	switch {
	case dead == 0 && !m.Reencode && m.spliceable(whole):
		err = m.splice(ctx, whole)
	default:
		err = m.reencode(ctx, whole)
	}
	if err != nil {
		return err
	}
	m.group.retire(whole.view)
	return nil
}

// take counts a piece's share of its file as gone into the output.
func (m *merger) take(p piece) {
	m.takeBytes(float64(p.source.size) * float64(p.live()) / float64(p.source.rows))
}

func (m *merger) takeBytes(bytes float64) {
	m.taken += bytes
	m.toCome -= bytes
}

// Smaller row groups slow readers down by more than about 8%.
const (
	spliceRows  = 50_000
	spliceBytes = 32 << 20
)

// spliceable reports whether a row group is large enough to keep, within the
// table's limits, and has columns that can be copied.
func (m *merger) spliceable(p piece) bool {
	if p.decoded != nil || m.settings.avro != nil {
		return false
	}
	limit := min(m.settings.rowGroupBytes, m.Sizing.Target)
	size := p.group.CompressedSize
	largeEnough := p.rows >= cmp.Or(m.SpliceRows, spliceRows) || size >= spliceBytes
	withinLimits := p.rows <= m.settings.rowGroupRows && size <= min(limit+limit/4, m.Sizing.Max)
	return largeEnough && withinLimits && m.splicer.worthwhile(p)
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

// reencode queues a row group in steps small enough to end row groups and files near their sizes.
func (m *merger) reencode(ctx context.Context, whole piece) error {
	stepBytes := m.stepBytes()
	bytesPerRow, err := stepBytesPerRow(ctx, whole)
	if err != nil {
		return err
	}
	if m.settings.avro != nil {
		bytesPerRow = max(bytesPerRow, pendingBytesPerRow(m.settings, whole))
	}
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
