package kernel

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// bothWays checks a property of the Go loops, and then of the vector loops.
func bothWays(t *testing.T, property func(t *rapid.T, random *rand.Rand)) {
	defer func() { accelerated = hasVectors }()
	for name, on := range map[string]bool{"Go": false, "vectors": hasVectors} {
		accelerated = on
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
			for range 10 {
				property(t, random)
			}
		}))
	}
}

func TestBoundsOfIntegersAreTheLeastAndTheGreatest(t *testing.T) {
	bothWays(t, func(t *rapid.T, random *rand.Rand) {
		longs := make([]int64, 1+random.IntN(70))
		ints := make([]int32, len(longs))
		for i := range longs {
			longs[i] = int64(random.Uint64()) >> random.IntN(64)
			ints[i] = int32(random.Uint32()) >> random.IntN(32)
		}
		low, high := Bounds64(longs, false)
		require.Equal(t, [2]int64{slices.Min(longs), slices.Max(longs)}, [2]int64{low, high})
		least, most := Bounds32(ints, false)
		require.Equal(t, [2]int32{slices.Min(ints), slices.Max(ints)}, [2]int32{least, most})
	})
}

func TestBoundsOfFloatsPutTheZerosInOrderAndNaNOutside(t *testing.T) {
	ascending := []float64{math.Copysign(math.NaN(), -1), math.Inf(-1), -2, -1e-30, math.Copysign(0, -1), 0, 1e-30, 3, math.Inf(1), math.NaN()}
	double := func(rank int) int64 { return int64(math.Float64bits(ascending[rank])) }
	single := func(rank int) int32 { return int32(math.Float32bits(float32(ascending[rank]))) }
	bothWays(t, func(t *rapid.T, random *rand.Rand) {
		from := random.IntN(len(ascending))
		choices := 1 + random.IntN(len(ascending)-from)
		var ranks []int
		var doubles []int64
		var singles []int32
		for range 1 + random.IntN(40) {
			rank := from + random.IntN(choices)
			ranks = append(ranks, rank)
			doubles = append(doubles, double(rank))
			singles = append(singles, single(rank))
		}
		low, high := Bounds64(doubles, true)
		require.Equal(t, [2]int64{double(slices.Min(ranks)), double(slices.Max(ranks))}, [2]int64{low, high})
		least, most := Bounds32(singles, true)
		require.Equal(t, [2]int32{single(slices.Min(ranks)), single(slices.Max(ranks))}, [2]int32{least, most})
	})
}

// arrays are byte arrays in both layouts.
type arrays struct {
	data, plain []byte
	bounds      []uint32
}

func (a *arrays) add(value []byte) {
	a.data = append(a.data, value...)
	a.plain = append(binary.LittleEndian.AppendUint32(a.plain, uint32(len(value))), value...)
	a.bounds = append(a.bounds, uint32(len(a.data)))
}

func randomArrays(random *rand.Rand) arrays {
	a := arrays{bounds: []uint32{0}}
	longest := 1 << random.IntN(9)
	for range 1 + random.IntN(100) {
		value := make([]byte, random.IntN(longest+2))
		for i := range value {
			value[i] = byte(random.Uint32())
		}
		a.add(value)
	}
	return a
}

// fenced returns a copy of data with some spare capacity, and a check that nothing beyond that was written.
func fenced(t *rapid.T, random *rand.Rand, data []byte) (_ []byte, check func()) {
	fence := bytes.Repeat([]byte{0xA5}, 2*Slack)
	capacity := len(data) + random.IntN(1<<random.IntN(13))
	all := slices.Concat(data, make([]byte, capacity-len(data)), fence)
	return all[:len(data):capacity], func() { require.Equal(t, fence, all[capacity:]) }
}

func TestGatherCopiesEachArrayThatIsNamed(t *testing.T) {
	bothWays(t, func(t *rapid.T, random *rand.Rand) {
		from := randomArrays(random)
		want := arrays{bounds: []uint32{0}}
		indexes := make([]int32, random.IntN(200))
		for i := range indexes {
			indexes[i] = int32(random.IntN(len(from.bounds) - 1))
			want.add(from.data[from.bounds[indexes[i]]:from.bounds[indexes[i]+1]])
		}
		src, _ := fenced(t, random, from.data)
		buffer, check := fenced(t, random, nil)
		offsets := make([]uint32, len(indexes)+1)
		require.Equal(t, string(want.data), string(Gather(buffer, offsets, src, from.bounds, indexes)))
		require.Equal(t, want.bounds, offsets)
		check()

		outside := []int32{0, cmp.Or(int32(random.IntN(2)*(len(from.bounds)-1)), -1)}
		require.Panics(t, func() { Gather(buffer, make([]uint32, 3), src, from.bounds, outside) })
	})
}

func TestStripLengthsUndoesThePlainEncodingOrRefusesIt(t *testing.T) {
	bothWays(t, func(t *rapid.T, random *rand.Rand) {
		want := randomArrays(random)
		offsets := make([]uint32, len(want.bounds))
		padding := make([]byte, random.IntN(2)*random.IntN(100))
		data, check := fenced(t, random, slices.Concat(want.plain, padding))
		require.True(t, StripLengths(data, offsets))
		require.Equal(t, want.bounds, offsets)
		require.Equal(t, string(want.data), string(data[:len(want.data)]))
		check()

		data, check = fenced(t, random, want.plain[:random.IntN(len(want.plain))])
		require.False(t, StripLengths(data, offsets), "it is cut short")
		check()

		i := random.IntN(len(offsets) - 1)
		binary.LittleEndian.PutUint32(want.plain[int(want.bounds[i])+4*i:], math.MaxUint32-uint32(random.IntN(8)))
		require.False(t, StripLengths(want.plain, offsets), "a length is huge")
	})
}

func TestAppendPlainPutsALengthBeforeEachArray(t *testing.T) {
	bothWays(t, func(t *rapid.T, random *rand.Rand) {
		want := randomArrays(random)
		skipped := random.IntN(len(want.bounds))
		src, _ := fenced(t, random, want.data)
		dst, check := fenced(t, random, []byte("levels"))
		got := AppendPlain(dst, src, want.bounds[skipped:])
		require.Equal(t, "levels"+string(want.plain[int(want.bounds[skipped])+4*skipped:]), string(got))
		check()
	})
}
