package columnar

import (
	"bytes"

	"sinter/shared/buffers"
	"sinter/shared/merge/column"
)

// With many runs, each has only a few rows in a small choice, and nearly every value would miss the cache. So chosen
// rows are copied as late as can be: finished batches wait for that, up to this many of them or of their bytes.
const mostWaiting, mostWaitingBytes = 32, 8 << 20

// feed returns the next batch of a run, or nil at its end. A batch that comes with its buffers is valid until the
// caller gives those up, and any other until the next call.
type feed func() (_ Batch, owned [][]byte, _ error)

// merger interleaves runs. It chooses rows by their keys alone, and then copies each column by that choice.
type merger struct {
	table   *table
	free    []int
	cursors []cursor
	// chosen are the rows that have yet to be copied to out. waiting are the finished batches that have some.
	chosen       []ref
	waiting      []slotted
	waitingBytes int
	spans        []span
	taker        taker
	out          Batch
}

// slotted is a batch in the table, and those of its rows that have been chosen and not copied.
type slotted struct {
	span
	owned [][]byte
}

// cursor is a run and its current batch, whose next row is the end of the span.
type cursor struct {
	slotted
	feed feed
	rows int
	// ahead has row r at r%aheadRows. It is filled at once, so that the cache misses overlap.
	ahead [aheadRows]struct {
		high, low uint64
		weight    int
	}
}

const aheadRows = 32

// merge passes the rows of all runs to emit, in batches that end once they have this weight. emit may exchange their vectors for others.
func merge(types []column.Type, runs []feed, batchBytes int, emit func(b Batch, weight int) error) (err error) {
	if len(runs) == 0 {
		return nil
	}
	m := &merger{table: newTable(types), cursors: make([]cursor, len(runs)), out: make(Batch, len(types))}
	heads := make([]head, len(runs))
	for run := range runs {
		m.cursors[run].feed = runs[run]
		heads[run], err = m.load(run)
		if err != nil {
			return err
		}
	}
	tree := newLosers(heads, func(a, b int) int { return bytes.Compare(m.key(a), m.key(b)) })
	for tree.winner().high != ended {
		weight, err := m.fill(tree, batchBytes)
		if err != nil {
			return err
		}
		if err := emit(m.out, weight); err != nil {
			return err
		}
		m.out.Reset()
	}
	return nil
}

// key returns that of a run's next row.
func (m *merger) key(run int) []byte {
	c := &m.cursors[run]
	return m.table.columns[0][c.slot].Values.At(0, c.to)
}

// fill makes the next batch, and returns its weight.
func (m *merger) fill(tree *losers, batchBytes int) (weight int, err error) {
	for rows := 0; rows < MostRows && weight < batchBytes && tree.winner().high != ended; rows++ {
		run := int(tree.winner().run)
		c := &m.cursors[run]
		m.chosen = append(m.chosen, ref{uint16(c.slot), uint16(c.to)})
		weight += c.ahead[uint(c.to)%aheadRows].weight
		c.to++
		if c.to == c.rows {
			m.retire(c)
			next, err := m.load(run)
			if err != nil {
				return 0, err
			}
			tree.replace(next)
			continue
		}
		if c.to%aheadRows == 0 {
			m.lookAhead(c)
		}
		tree.replace(c.head(run))
	}
	m.copyChosen()
	return weight, nil
}

func (c *cursor) head(run int) head {
	next := &c.ahead[uint(c.to)%aheadRows]
	return head{next.high, next.low, uint64(run)}
}

func (m *merger) lookAhead(c *cursor) {
	keys := m.table.columns[0][c.slot].Values
	weights := m.table.weights[c.slot][c.to:min(c.to+aheadRows, c.rows)]
	offsets := keys.Offsets[c.to:]
	for i, weight := range weights {
		key := keys.Data[offsets[i]:offsets[i+1]]
		next := &c.ahead[i]
		next.high = wordOf(key)
		next.low = wordOf(key[min(len(key), wordBytes):])
		next.weight = int(weight)
	}
}

// retire sets a cursor's finished batch aside.
func (m *merger) retire(c *cursor) {
	finished := c.slotted
	c.slotted = slotted{}
	m.waiting = append(m.waiting, finished)
	for _, buffer := range finished.owned {
		m.waitingBytes += cap(buffer)
	}
	if finished.owned == nil || len(m.waiting) == mostWaiting || m.waitingBytes > mostWaitingBytes {
		m.copyChosen()
	}
}

// load moves a run to its next batch.
func (m *merger) load(run int) (head, error) {
	c := &m.cursors[run]
	b, owned, err := c.feed()
	if b == nil {
		return head{ended, ended, uint64(run)}, err
	}
	if len(m.free) == 0 {
		m.free = append(m.free, m.table.addSlot())
	}
	c.slotted = slotted{span{slot: m.free[len(m.free)-1]}, owned}
	m.free = m.free[:len(m.free)-1]
	c.rows = b.Rows()
	m.table.refer(c.slot, b)
	m.lookAhead(c)
	return c.head(run), nil
}

// copyChosen adds the chosen rows to out, and frees the batches that waited for that.
func (m *merger) copyChosen() {
	m.spans = m.spans[:0]
	for i := range m.cursors {
		if c := &m.cursors[i]; c.from < c.to {
			m.spans = append(m.spans, c.span)
			c.from = c.to
		}
	}
	for _, finished := range m.waiting {
		m.spans = append(m.spans, finished.span)
	}
	for c := range m.out {
		m.table.warm(c, m.spans)
		m.taker.take(&m.out[c], m.table, c, m.chosen)
	}
	m.chosen = m.chosen[:0]
	for _, finished := range m.waiting {
		m.table.release(finished.slot)
		m.free = append(m.free, finished.slot)
		for _, buffer := range finished.owned {
			buffers.Put(buffer)
		}
	}
	clear(m.waiting)
	m.waiting = m.waiting[:0]
	m.waitingBytes = 0
}
