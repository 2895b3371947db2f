package columnar

import (
	"bytes"
	"iter"

	"sinter/shared/merge/column"
)

// MostRows bounds the rows of a Batch.
const MostRows = 1 << 15

// keptBytes bounds an empty batch's buffers. In a sparse table, each column in turn may have had all of its bytes.
const keptBytes = 8 << 20

// Batch is at least one whole row. Its first vector has their keys, as byte arrays without nulls, and the others their columns.
type Batch []column.Vector

// Run yields batches in the order of their keys. Each is valid until the next, and an error is the last.
type Run = iter.Seq2[Batch, error]

// Rows returns the number of rows.
func (b Batch) Rows() int { return b[0].Entries }

// Key returns the key of a row.
func (b Batch) Key(row int) []byte { return b[0].Values.At(0, row) }

// Follows reports whether the keys are in order, and none is less than previous.
func (b Batch) Follows(previous []byte) bool {
	keys := b[0].Values
	start := keys.Offsets[0]
	for _, end := range keys.Offsets[1:] {
		key := keys.Data[start:end]
		if bytes.Compare(previous, key) > 0 {
			return false
		}
		previous, start = key, end
	}
	return true
}

// Reset empties a batch that owns its buffers, and keeps those unless they are large.
func (b Batch) Reset() {
	kept := 0
	for i := range b {
		b[i].Reset()
		kept += b[i].Capacity()
	}
	if kept > keptBytes {
		clear(b)
	}
}

// valueBytes returns the part of Data that holds the values.
func valueBytes(width int, v column.Values) []byte {
	switch {
	case width > 0:
		return v.Data
	case len(v.Offsets) == 0:
		return nil
	}
	return v.Data[v.Offsets[0]:v.Offsets[len(v.Offsets)-1]]
}

// extend makes a slice longer by n undefined elements, with room for slack more.
func extend[T any](s []T, n, slack int) []T {
	if cap(s)-len(s) < n+slack {
		s = append(make([]T, 0, len(s)+max(n, len(s))+slack), s...)
	}
	return s[:len(s)+n]
}

func fill(levels []uint8, level uint8) {
	if len(levels) == 0 {
		return
	}
	levels[0] = level
	for done := 1; done < len(levels); done *= 2 {
		copy(levels[done:], levels[:done])
	}
}

// oneIf compiles to no branch.
func oneIf(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
