package merge

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"sort"

	"sinter/shared/extsort/columnar"
	"sinter/shared/merge/column"
	"sinter/shared/partition"
)

// countedPartitions bounds the partitions whose rows are counted. The others may end in a small file.
const countedPartitions = 4096

// Split divides the rows among the partitions of another spec. They are sorted by partition, so one output is open at a time.
type Split struct {
	Router *partition.Router
	// Partitions is the most that get outputs. The rows of all others go to a remainder: outputs without a Partition, at the end.
	Partitions int
	// NewLocation is as in Request, whose own is then for the remainder.
	NewLocation func(partition.Partition) string
}

// splitting is a split that is under way. A row's key is that of its partition, and then that of the order.
// Without an order, the rows of a partition stay in the one that they had.
type splitting struct {
	*Split
	// identities are the columns that engines read from a partition's values, before or after the split.
	identities []identity
	// counts has the rows of partitions, by their keys.
	counts map[string]*int64

	// These follow the sorted rows: key is that of the last, and left counts those to come.
	key    []byte
	to     *destination
	placed int
	left   int64
}

// destination is where a run of sorted rows goes.
type destination struct {
	// partition is nil for the remainder.
	partition *partition.Partition
	// rows may be too high.
	rows int64
}

func (m *merger) startSplitting() {
	s := &splitting{Split: m.Split, identities: m.identities(), counts: map[string]*int64{}}
	keys := &m.sorting.input.keys
	for _, term := range s.Router.Terms {
		keys.add(m.settings.schema.leaves, term.Source)
	}
	keys.split = s
	m.sorting.split = s
}

// appendKey adds the key of a row's partition, if there is a split. values end with those of the router's terms.
func (s *splitting) appendKey(keys []byte, values [][]byte) (_ []byte, err error) {
	if s == nil {
		return keys, nil
	}
	start := len(keys)
	keys, err = s.Router.Append(keys, values[len(values)-len(s.Router.Terms):])
	if err != nil {
		return nil, unmovable(err)
	}
	s.count(keys[start:])
	return keys, nil
}

func (s *splitting) count(key []byte) {
	s.left++
	if rows := s.counts[string(key)]; rows != nil {
		*rows++
	} else if len(s.counts) < countedPartitions {
		s.counts[string(key)] = new(int64(1))
	}
}

// route returns where a sorted row goes, and how many of the batch's rows do from there on. The destination is nil if there is no split.
func (s *splitting) route(b columnar.Batch, first int) (_ *destination, rows int) {
	if s == nil {
		return nil, b.Rows() - first
	}
	if s.to == nil || !bytes.HasPrefix(b.Key(first), s.key) {
		s.advance(b.Key(first))
	}
	return s.to, sort.Search(b.Rows()-first, func(i int) bool { return !bytes.HasPrefix(b.Key(first+i), s.key) })
}

// take notes that some rows have been written.
func (s *splitting) take(rows int) {
	if s != nil {
		s.left -= int64(rows)
	}
}

// inOrder returns the part of a key that is the order's, for a row that was last routed.
func (s *splitting) inOrder(key []byte) []byte {
	if s == nil {
		return key
	}
	return key[len(s.key):]
}

// advance goes on to the partition of a key, or to the remainder, which takes all keys from then on.
func (s *splitting) advance(key []byte) {
	s.to = &destination{rows: s.left}
	if s.placed == s.Partitions {
		s.key = nil
		return
	}
	s.placed++
	p, length := s.Router.Read(key)
	s.key = append(s.key[:0], key[:length]...)
	s.to.partition = &p
	if rows := s.counts[string(s.key)]; rows != nil {
		s.to.rows = *rows
	}
}

// turnTo ends the open file if rows go elsewhere from now on. Each destination's files are sized by themselves.
func (m *merger) turnTo(ctx context.Context, to *destination, bytesPerRow float64) error {
	if to == m.to {
		return nil
	}
	if err := m.endFile(ctx); err != nil {
		return err
	}
	m.to = to
	m.taken = 0
	m.finished = 0
	m.toCome = bytesPerRow * float64(to.rows)
	return nil
}

// newOutput starts a file for the rows that come next.
func (m *merger) newOutput(ctx context.Context) (*output, error) {
	if m.to == nil || m.to.partition == nil {
		return createOutput(ctx, m.Store, m.NewLocation(), m.settings)
	}
	out, err := createOutput(ctx, m.Store, m.Split.NewLocation(*m.to.partition), m.settings)
	if out != nil {
		out.placement = placement{m.to.partition, m.Split.Router.Terms}
	}
	return out, err
}

// placement is the partition that a split has put an output in. It is zero for any other output.
type placement struct {
	partition *partition.Partition
	terms     []partition.Term
}

var errMisplaced = errors.New("it holds a value that is not of the file's partition")

// check verifies that the entries of a column belong in the partition.
func (p placement) check(leaf *node, v column.Vector) error {
	for i := range p.terms {
		if !leaf.FieldID.Valid || leaf.id() != p.terms[i].Source {
			continue
		}
		var own []byte
		for _, value := range binaryValues(&leaf.t, v) {
			if !p.terms[i].Admits(*p.partition, value, &own) {
				return errMisplaced
			}
		}
	}
	return nil
}

// binaryValues yields each row of a column outside lists and maps, in Iceberg's binary form, or nil for null.
func binaryValues(t *column.Type, v column.Vector) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		cursor := binaryCursor{t: t, v: v}
		for row := range v.Entries {
			if !yield(row, cursor.next()) {
				return
			}
		}
	}
}
