package columnar

import (
	"bytes"
	"iter"

	"sinter/shared/merge/column"
)

// merger interleaves runs. It chooses rows by their keys alone, and then copies each column by that choice.
type merger struct {
	// table has each run's current batch.
	table   *table
	cursors []cursor
	taker   taker
	// chosen are the rows that have yet to be copied to out.
	chosen []ref
	out    Batch
}

// cursor is a run, and the next row of its current batch.
type cursor struct {
	next    func() (Batch, error, bool)
	keys    column.Values
	weights []uint32
	row     int
}

func (c *cursor) key() []byte { return c.keys.Data[c.keys.Offsets[c.row]:c.keys.Offsets[c.row+1]] }

// merge passes the rows of all runs to emit, in batches that end once they have this weight. emit may exchange their vectors for others.
func merge(types []column.Type, runs []Run, batchBytes int, emit func(b Batch, weight int) error) (err error) {
	if len(runs) == 0 {
		return nil
	}
	m := &merger{table: newTable(types, len(runs)), cursors: make([]cursor, len(runs)), out: make(Batch, len(types))}
	heads := make([]head, len(runs))
	for i, run := range runs {
		next, stop := iter.Pull2(run)
		defer stop()
		m.cursors[i].next = next
		heads[i], err = m.load(i)
		if err != nil {
			return err
		}
	}
	tree := newLosers(heads, func(a, b int) int { return bytes.Compare(m.cursors[a].key(), m.cursors[b].key()) })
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

// fill makes the next batch, and returns its weight.
func (m *merger) fill(tree *losers, batchBytes int) (weight int, err error) {
	for rows := 0; rows < MostRows && weight < batchBytes && tree.winner().high != ended; rows++ {
		run := int(tree.winner().run)
		c := &m.cursors[run]
		m.chosen = append(m.chosen, ref{uint16(run), uint16(c.row)})
		weight += int(c.weights[c.row])
		c.row++
		if c.row < len(c.weights) {
			tree.replace(headOf(c.key(), run))
			continue
		}
		m.copyChosen() // some are in the batch that now goes
		next, err := m.load(run)
		if err != nil {
			return 0, err
		}
		tree.replace(next)
	}
	m.copyChosen()
	return weight, nil
}

func (m *merger) copyChosen() {
	for c := range m.out {
		m.taker.take(&m.out[c], m.table, c, m.chosen)
	}
	m.chosen = m.chosen[:0]
}

// load moves a run to its next batch.
func (m *merger) load(run int) (head, error) {
	c := &m.cursors[run]
	*c = cursor{next: c.next}
	m.table.release(run)
	b, err, more := c.next()
	if err != nil || !more {
		return head{ended, ended, uint64(run)}, err
	}
	m.table.refer(run, b)
	c.keys, c.weights = b[0].Values, m.table.weights[run]
	return headOf(c.key(), run), nil
}
