package columnar

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sinter/shared/buffers"
	"sinter/shared/merge/column"
)

func init() { buffers.Scribble.Store(true) }

// row is the model's: a key, and the columns one after another, as column.Cursor takes them apart.
type row struct{ key, values string }

func byKey(a, b row) int { return strings.Compare(a.key, b.key) }

func rowsOf(types []column.Type, b Batch) (rows []row) {
	cursors := make([]column.Cursor, len(types))
	for c := range cursors {
		cursors[c].Vector = b[1+c]
	}
	for i := range b.Rows() {
		var values []byte
		for c := range cursors {
			values = cursors[c].Next(&types[c], values)
		}
		rows = append(rows, row{string(b.Key(i)), string(values)})
	}
	return rows
}

// batchOf returns vectors that start in the middle of their buffers, as a reader's do.
func batchOf(types []column.Type, rows ...row) Batch {
	b := make(Batch, 1+len(types))
	for _, r := range slices.Concat(rows[:1], rows) {
		b[0].Values.Add(0, []byte(r.key))
		b[0].Entries++
		values := []byte(r.values)
		for c := range types {
			values = b[1+c].AddRow(&types[c], values)
		}
	}
	for c, t := range slices.Concat([]column.Type{{}}, types) {
		_, b[c] = b[c].CutRows(t, 1)
	}
	return b
}

func runOf(batches ...Batch) Run {
	return func(yield func(Batch, error) bool) {
		for _, b := range batches {
			if !yield(b, nil) {
				return
			}
		}
	}
}

func drain(s *Sorter, types []column.Type, batchBytes int) (rows []row, _ error) {
	err := s.Each(context.Background(), batchBytes, func(b Batch) error {
		rows = append(rows, rowsOf(types, b)...)
		return nil
	})
	return rows, err
}

// maker makes rows whose keys share a start, often tie, and often differ only in trailing zeros.
type maker struct {
	*rand.Rand
	types                     []column.Type
	shared, longest, alphabet int
	// length, unless it is 0, is that of nearly every byte array.
	length int
}

func newMaker(seed uint64) maker {
	m := maker{Rand: rand.New(rand.NewPCG(seed, 1))}
	m.shared, m.longest, m.alphabet = m.IntN(18), m.IntN(20), 1<<m.IntN(9)
	m.length = m.IntN(40) * m.IntN(2)
	for range 1 + m.IntN(5) {
		t := column.Type{Width: []int{0, 0, 1, 4, 8, 8, 16, 40}[m.IntN(8)], MaxDef: uint8(m.IntN(4))}
		t.MaxRep = uint8(m.IntN(int(t.MaxDef)+1) * m.IntN(2))
		m.types = append(m.types, t)
	}
	return m
}

// rows have their own share of nulls and their own range of values, so that frames are packed in all ways.
func (m maker) rows(n int) (rows []row) {
	nulls, varying, common := m.IntN(3)*m.IntN(3), m.IntN(10), byte(0xFF*m.IntN(2))
	value := func(width int) []byte {
		free := width == 0
		if free {
			width = m.length
		}
		if width == 0 || m.IntN(2000) == 0 && free {
			width = m.IntN(1 + varying*varying)
		}
		data := bytes.Repeat([]byte{common}, width)
		for i := range min(varying, width) {
			data[i] = byte(m.Uint32())
		}
		return data
	}
	for range n {
		key := bytes.Repeat([]byte{0xFF}, m.shared)
		for range m.IntN(m.longest + 1) {
			key = append(key, byte(m.IntN(m.alphabet)))
		}
		var values []byte
		for _, t := range m.types {
			var c column.Cursor
			for c.Entries == 0 || t.MaxRep > 0 && m.IntN(2) == 0 {
				level := t.MaxDef
				if t.MaxDef > 0 && m.IntN(4) < nulls {
					level = uint8(m.IntN(int(t.MaxDef)))
				}
				if level == t.MaxDef {
					c.Values.Add(t.Width, value(t.Width))
				}
				c.Def = append(c.Def, level)
				c.Rep = append(c.Rep, uint8(min(c.Entries, 1+m.IntN(max(int(t.MaxRep), 1)))))
				c.Entries++
			}
			values = c.Next(&t, values)
		}
		rows = append(rows, row{string(key), string(values)})
	}
	return rows
}

func TestRowsComeOutAsAStableSortOrdersThem(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		m := newMaker(rapid.Uint64().Draw(t, "seed"))
		s := NewSorter(m.types, rapid.SampledFrom([]int{1, 30_000, 300_000, 1 << 30}).Draw(t, "budget"))
		defer s.Close()
		var want []row
		for range m.IntN(25) {
			rows := m.rows(1 + m.IntN(1<<m.IntN(9)))
			if m.IntN(3) == 0 {
				slices.SortStableFunc(rows, byKey)
			}
			require.NoError(t, s.Add(batchOf(m.types, rows...)))
			want = append(want, rows...)
		}
		for range m.IntN(4) {
			rows := m.rows(m.IntN(400))
			slices.SortStableFunc(rows, byKey)
			var batches []Batch
			for some := range slices.Chunk(rows, 1+m.IntN(100)) {
				batches = append(batches, batchOf(m.types, some...))
			}
			s.AddSorted(runOf(batches...))
			want = append(want, rows...)
		}
		slices.SortStableFunc(want, byKey)

		got, err := drain(s, m.types, 1<<m.IntN(18))

		require.NoError(t, err)
		require.True(t, slices.Equal(want, got), "the rows differ")
	})
}

var text = []column.Type{{}}

func textRow(key byte, value string) row {
	c := column.Cursor{Vector: column.Vector{Entries: 1}}
	c.Values.Add(0, []byte(value))
	return row{string([]byte{key}), string(c.Next(&text[0], nil))}
}

func TestBatchesOfTheMostRowsStayWhole(t *testing.T) {
	types := []column.Type{{Width: 1, MaxDef: 1}}
	rows := slices.Repeat([]row{{"", "\x00"}, {"", "\x01a"}}, MostRows/2)
	s := NewSorter(types, 1<<30)
	defer s.Close()
	for range 3 {
		require.NoError(t, s.Add(batchOf(types, rows...)))
	}

	got, err := drain(s, types, 1<<30)

	require.NoError(t, err)
	require.True(t, slices.Equal(slices.Repeat(rows, 3), got), "the rows differ")
	require.False(t, s.Spilled())
}

// spilledSorter has runs on disk, in which all the large rows come first.
func spilledSorter(t *testing.T) *Sorter {
	s := NewSorter(text, 160_000)
	t.Cleanup(s.Close)
	random := rand.NewChaCha8([32]byte{})
	for range 200 {
		large := make([]byte, 3000)
		_, _ = random.Read(large)
		rows := append(slices.Repeat([]row{textRow(2, "")}, 100), textRow(1, string(large)))
		require.NoError(t, s.Add(batchOf(text, rows...)))
	}
	require.NoError(t, s.wait())
	return s
}

func TestMemoryFollowsTheBudgetWhereverTheLargeRowsAre(t *testing.T) {
	s := spilledSorter(t)
	require.NoError(t, s.endRuns(t.Context()))

	require.LessOrEqual(t, len(s.runs.all)*2*s.runs.frameBytes, s.budget)
	for _, f := range slices.Concat(s.runs.all...) {
		require.Less(t, f.size, s.runs.frameBytes+3100)
	}
	require.NoError(t, s.Each(t.Context(), 5000, func(b Batch) error {
		require.Less(t, len(b[1].Values.Data), 8000)
		return nil
	}))
	require.True(t, s.Spilled())
}

func TestRowsThatCompressWellTakeLittleDisk(t *testing.T) {
	s := NewSorter(text, 100_000)
	defer s.Close()
	rows := slices.Repeat([]row{textRow(1, strings.Repeat("again ", 100))}, 20)
	for range 100 {
		require.NoError(t, s.Add(batchOf(text, rows...)))
	}

	got, err := drain(s, text, 1000)

	require.NoError(t, err)
	require.True(t, slices.Equal(slices.Repeat(rows, 100), got), "the rows differ")
	require.Less(t, s.runs.store.file.Size(), int64(100_000))
}

func TestDamageOnDiskIsNoticed(t *testing.T) {
	s := spilledSorter(t)
	_, err := s.runs.store.file.WriteAt([]byte("damage"), s.runs.store.file.Size()/2)
	require.NoError(t, err)

	_, err = drain(s, text, 1000)

	require.ErrorContains(t, err, "the temporary file differs from what was written")
}

func TestDamageInMemoryIsNoticed(t *testing.T) {
	s := NewSorter(text, 1<<20)
	defer s.Close()
	require.NoError(t, s.Add(batchOf(text, textRow(1, "a"), textRow(2, "b"))))
	slices.Reverse(s.filling.columns[1][0].Values.Data)

	_, err := drain(s, text, 1000)

	require.ErrorContains(t, err, "the sorted rows differ from those that were read")
}

func TestALackOfDiskSaysWhatToDo(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	s := NewSorter(text, 1)
	defer s.Close()
	for range 2 {
		require.NoError(t, s.Add(batchOf(text, textRow(1, "a"))))
	}

	_, err := drain(s, text, 1000)

	require.ErrorContains(t, err, "point TMPDIR at a larger disk")
}

func TestARunThatIsOutOfOrderOrFailsEndsTheSort(t *testing.T) {
	low, high := textRow(1, "a"), textRow(2, "b")
	for want, run := range map[string]Run{
		"are out of order": runOf(batchOf(text, high), batchOf(text, low)),
		"out of order":     runOf(batchOf(text, high, low)),
		"unreadable": func(yield func(Batch, error) bool) {
			_ = yield(batchOf(text, low), nil) && yield(nil, errors.New("unreadable"))
		},
	} {
		for _, batchBytes := range []int{1, 1000} {
			s := NewSorter(text, 1<<20)
			s.AddSorted(run)

			_, err := drain(s, text, batchBytes)

			require.ErrorContains(t, err, want)
		}
	}
}

func TestTheSumChangesExactlyIfTheRowsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMaker(rapid.Uint64().Draw(t, "seed"))
		var h hasher
		types := slices.Concat(text, m.types)
		rows := slices.Concat(m.rows(1+m.IntN(3)), m.rows(1+m.IntN(3)))
		want := h.sum(types, batchOf(m.types, rows...))
		var apart uint64
		for _, r := range rows {
			apart += h.sum(types, batchOf(m.types, r))
		}
		require.Equal(t, want, apart)

		// One column takes its values from the rows in another order.
		mixed := slices.Clone(rows)
		m.Shuffle(len(mixed), func(i, j int) { mixed[i], mixed[j] = mixed[j], mixed[i] })
		changed := batchOf(m.types, rows...)
		c := m.IntN(len(changed))
		changed[c] = batchOf(m.types, mixed...)[c]
		left := slices.Clone(rows)
		for _, r := range rowsOf(m.types, changed) {
			if i := slices.Index(left, r); i >= 0 {
				left = slices.Delete(left, i, i+1)
			}
		}
		require.Equal(t, len(left) == 0, h.sum(types, changed) == want)
	})
}

func TestEveryByteAndTheLengthOfAValueCount(t *testing.T) {
	seen := map[uint64]bool{}
	for length := range 70 {
		for changed := range length + 1 { // the last is beyond its end
			value := make([]byte, 100)
			value[changed] = 1
			hash := hashBytes(value[:length])
			require.Equal(t, hash, hashBytes(slices.Clip(value[:length])))
			require.False(t, seen[hash])
			seen[hash] = true
		}
	}
}

func TestAnEmptyBatchKeepsOnlySmallBuffers(t *testing.T) {
	b := make(Batch, 100)
	for i := range b {
		b[i].Values.Data = make([]byte, 1<<20)
		b.Reset()
		kept := 0
		for _, v := range b {
			kept += v.Capacity()
		}
		require.LessOrEqual(t, kept, keptBytes)
	}
}

func TestRunsOfHugeRowsAreMergedAFewAtATime(t *testing.T) {
	const budget, rowBytes, rows = 8 << 20, 1 << 20, 40
	types := []column.Type{{}}
	s := NewSorter(types, budget)
	defer s.Close()
	for i := range rows {
		b := make(Batch, 2)
		b[0].Values.Add(0, []byte{byte(rows - i)})
		b[1].Values.Add(0, make([]byte, rowBytes))
		b[0].Entries, b[1].Entries = 1, 1
		require.NoError(t, s.Add(b))
	}
	got, err := drain(s, types, 1)
	require.NoError(t, err)
	require.Len(t, got, rows)
	require.LessOrEqual(t, len(s.runs.all), budget/rowBytes)
}

func TestANullOfAWideColumnWeighsLittle(t *testing.T) {
	b := Batch{{Entries: 2}, {Entries: 2, Def: []uint8{0, 1}, Values: column.Values{Data: make([]byte, 1024)}}}
	b[0].Values.Add(0, []byte("a"))
	b[0].Values.Add(0, []byte("b"))
	table := newTable([]column.Type{{}, {Width: 1024, MaxDef: 1}})
	table.add(b)
	require.Equal(t, []uint32{6, 6 + 1024}, table.weights[0])
}
