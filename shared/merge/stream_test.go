package merge

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sinter/shared/objects"
	"sinter/shared/objects/filestore"
)

const bucket = "s3://bucket"

// remoteStore serves local files as if they were in a bucket, and counts the requests for each.
type remoteStore struct {
	objects.Store
	mu    sync.Mutex
	reads map[string]int
	// before, unless it is nil, is told of each request.
	before func(path string, reads int)
}

func (s *remoteStore) ReadAt(ctx context.Context, location string, offset int64, into []byte) error {
	path := strings.TrimPrefix(location, bucket)
	s.mu.Lock()
	s.reads[location]++
	if s.before != nil {
		s.before(path, s.reads[location])
	}
	s.mu.Unlock()
	return s.Store.ReadAt(ctx, path, offset, into)
}

func (s *remoteStore) Size(ctx context.Context, location string) (int64, error) {
	return s.Store.Size(ctx, strings.TrimPrefix(location, bucket))
}

func (b *bench) moveToBucket() *remoteStore {
	store := &remoteStore{Store: b.Store, reads: map[string]int{}}
	b.Store = store
	for i := range b.Inputs {
		b.Inputs[i].Path = bucket + b.Inputs[i].Path
	}
	return store
}

// addIDs adds a file whose rows have these ids.
func (b *bench) addIDs(ids []int, options ...parquet.WriterProperty) {
	rows := mixedRows(uint64(b.files), len(ids))
	for i, id := range ids {
		rows[i]["id"] = id
	}
	b.add(mixed, rows, options...)
}

func ascending(first, step, n int) (ids []int) {
	for i := range n {
		ids = append(ids, first+i*step)
	}
	return ids
}

func idOf(row string) int {
	id, _ := strconv.Atoi(row[:strings.IndexByte(row, '|')])
	return id
}

func isByID(rows []string) bool {
	return slices.IsSortedFunc(rows, func(a, b string) int { return cmp.Compare(idOf(a), idOf(b)) })
}

// requireSorted returns the rows of each output.
func (b *bench) requireSorted(result Result, want []string) (outputs [][]string) {
	for _, output := range result.Outputs {
		outputs = append(outputs, b.readInOrder(output.Input))
	}
	got := slices.Concat(outputs...)
	require.True(b.t, isByID(got), "the rows are out of order")
	require.True(b.t, slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))), "the rows differ")
	return outputs
}

// someIDs are in order, in order but for one, or in none. Their range may be narrow, so that files often do not overlap.
func someIDs(random *rand.Rand) []int {
	ids := make([]int, 1+random.IntN(60))
	first, span := random.IntN(100)-50, 1<<random.IntN(8)
	for i := range ids {
		ids[i] = first + random.IntN(span)
	}
	kind := random.IntN(5)
	if kind > 0 {
		slices.Sort(ids)
	}
	if kind == 1 {
		ids[len(ids)-1-random.IntN(min(len(ids), 3))] = first - 1
	}
	return ids
}

func TestAnyMixOfSortedAndUnsortedInputsComesOutInOrderAndCanBeFollowed(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		folder, err := os.MkdirTemp(root, "")
		require.NoError(t, err)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		b := newBench(t, folder, mixed)
		b.Order = byID
		b.SortBudget = rapid.SampledFrom([]int{0, 5000}).Draw(t, "sort budget")
		b.StreamBudget = rapid.SampledFrom([]int{0, 1, 40_000, 200_000}).Draw(t, "stream budget")
		b.ReaderBudget = int64(random.IntN(2))
		b.Sizing.Target = []int64{4000, 1 << 30}[random.IntN(2)]
		b.ShuffleStore, b.ShuffleLocation = filestore.Store{}, filepath.Join(folder, "shuffle")
		var stored [][]string
		for i := range 1 + random.IntN(7) {
			b.addIDs(someIDs(random), parquet.WithMaxRowGroupLength(10+random.Int64N(60)))
			stored = append(stored, b.readInOrder(b.Inputs[i]))
		}
		if rapid.Bool().Draw(t, "remote") {
			b.moveToBucket()
		}
		b.Deleted = Positions{}
		live := Positions{}
		var want []string
		var inOrder int64
		for i, input := range b.Inputs {
			share, start := random.IntN(3)*random.IntN(3), len(want)
			for position, text := range stored[i] {
				if random.IntN(4) < share {
					b.Deleted.Of(input.Path).AddInt(position)
				} else {
					live.Of(input.Path).AddInt(position)
					want = append(want, text)
				}
			}
			if isByID(want[start:]) {
				inOrder += live.Count(input.Path)
			}
		}

		result := b.merge()

		outputs := b.requireSorted(result, want)
		require.ElementsMatch(t, b.Inputs, result.Merged)
		require.LessOrEqual(t, result.StreamedRows, inOrder)
		if b.StreamBudget == 0 {
			require.Equal(t, inOrder, result.StreamedRows)
		}
		for i, input := range b.Inputs {
			if rows := live.Of(input.Path).ToArray(); len(rows) > 0 {
				position := rows[random.IntN(len(rows))]
				require.Equal(t, []string{stored[i][position]}, b.follow(result, outputs, input.Path, position))
			}
		}
	})
}

// follow returns what is where the record of a sort says that a row went.
func (b *bench) follow(result Result, outputs [][]string, path string, position uint64) (rows []string) {
	numbers := roaring64.New()
	err := result.Shuffle.Numbers.Translate(path, roaring64.BitmapOf(position), b.Deleted, func(_ int, n int64) { numbers.Add(uint64(n)) })
	require.NoError(b.t, err)
	found, err := result.Shuffle.Locate(context.Background(), b.ShuffleStore, numbers, result.Outputs)
	require.NoError(b.t, err)
	for i, output := range result.Outputs {
		for _, at := range found.Of(output.Path).ToArray() {
			rows = append(rows, outputs[i][at])
		}
	}
	return rows
}

// layeredBench has some sorted files that overlap, and then many that do not. Sorting them would need a disk.
func layeredBench(t *testing.T, overlapping, apart int) (_ *bench, want []string) {
	b := newBench(t, t.TempDir(), mixed)
	b.Order, b.SortBudget = byID, 20_000
	for i := range overlapping {
		b.addIDs(ascending(i, 7, 200))
	}
	for i := range apart {
		b.addIDs(ascending(20*(apart-i), 1, 21))
	}
	return b, b.readInOrder(b.Inputs...)
}

func TestSortedInputsNeedNoDiskAndOneRequestEach(t *testing.T) {
	b, want := layeredBench(t, 4, 2*mostLanes)
	b.addIDs([]int{3, 2, 1})
	all := append(want, b.readInOrder(b.Inputs[len(b.Inputs)-1])...)
	store := b.moveToBucket()
	t.Setenv("TMPDIR", filepath.Join(b.folder, "missing"))

	result := b.merge()

	b.requireSorted(result, all)
	require.EqualValues(t, len(want), result.StreamedRows)
	require.False(t, result.Spilled)
	require.False(t, result.Spooled)
	for _, input := range b.Inputs {
		require.Equal(t, 1, store.reads[input.Path])
	}
}

func TestInputsThatCannotStayInMemoryAreFetchedOnceMore(t *testing.T) {
	b, want := layeredBench(t, 0, 40)
	b.StreamBudget = 100_000
	store := b.moveToBucket()

	result := b.merge()

	b.requireSorted(result, want)
	require.EqualValues(t, len(want), result.StreamedRows)
	require.Equal(t, 1, store.reads[b.Inputs[0].Path])
	require.Equal(t, 2, store.reads[b.Inputs[39].Path])
}

func TestOverlappingInputsBeyondTheBudgetAreSorted(t *testing.T) {
	b, want := layeredBench(t, 12, 0)
	b.StreamBudget = 150_000

	result := b.merge()

	b.requireSorted(result, want)
	require.Positive(t, result.StreamedRows)
	require.Less(t, result.StreamedRows, int64(len(want)/2))
	require.True(t, result.Spilled)
}

func TestAFileThatClaimsAnOrderThatItLacksIsSorted(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	b.Order, b.StreamBudget = byID, 1<<20
	claim := parquet.WithSortingColumns([]parquet.SortingColumn{{ColumnIdx: 0}})
	b.addIDs(append(ascending(1, 1, 500), 0), claim, parquet.WithMaxRowGroupLength(100))

	result := b.merge()

	b.requireSorted(result, b.readInOrder(b.Inputs...))
	require.Zero(t, result.StreamedRows)
}

func TestAnInputThatChangesBeforeItsTurnIsNoticed(t *testing.T) {
	for _, vanishes := range []bool{true, false} {
		b, want := layeredBench(t, 0, 10)
		b.StreamBudget = 100_000
		last := b.Inputs[9]
		b.addIDs(ascending(40, -1, 21))
		other := b.Inputs[10].Path
		b.Inputs = b.Inputs[:10]
		b.moveToBucket().before = func(path string, reads int) {
			if path != last.Path || reads != 2 {
				return
			}
			require.NoError(t, os.Remove(path))
			if !vanishes {
				require.NoError(t, os.Rename(other, path))
			}
		}

		result, err := Merge(t.Context(), b.Request)

		if !vanishes {
			require.ErrorContains(t, err, "out of order")
			continue
		}
		require.NoError(t, err)
		require.ErrorContains(t, result.Left[0], last.Path+" is missing")
		b.requireSorted(result, want[:9*21])
	}
}

func TestLanesHoldInputsInOrderWithinTheirRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		budget := rapid.Int64Range(0, 1000).Draw(t, "budget")
		l := lanes{room: budget}
		var added int
		for range rapid.IntRange(0, 80).Draw(t, "inputs") {
			first := rapid.ByteMax(20).Draw(t, "first")
			in := &sortedInput{
				first: []byte{first}, last: []byte{first + rapid.ByteMax(20).Draw(t, "span")},
				keptBytes: rapid.Int64Range(0, 5).Draw(t, "kept"), readBytes: rapid.Int64Range(0, 50).Draw(t, "read"),
			}
			if l.add(in) {
				added++
			}
		}

		require.LessOrEqual(t, len(l.all), mostLanes)
		for _, each := range l.all {
			var keys []byte
			var most int64
			for _, in := range each.inputs {
				keys = append(keys, in.first[0], in.last[0])
				most = max(most, in.readBytes)
				budget -= in.keptBytes
			}
			budget -= most
			added -= len(each.inputs)
			require.True(t, slices.IsSorted(keys), "%v", keys)
		}
		require.GreaterOrEqual(t, budget, int64(0))
		require.Zero(t, added)
	})
}
