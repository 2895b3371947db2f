package column

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"sinter/shared/merge/stride"

	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// drawArrays returns values that often share their start, or differ only in trailing zeros.
func drawArrays(t *rapid.T) (plain [][]byte, values Values) {
	plain = rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 1, 0xFF}), 0, 20), 1, 40).Draw(t, "values")
	for _, value := range plain {
		values.push(value)
	}
	values.Data = slices.Clip(values.Data)
	return plain, values
}

func TestExtremesByPrefixEqualThoseByComparison(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain, values := drawArrays(t)
		low, high := byteExtremes(Type{Physical: format.ByteArray}, values, len(plain))
		require.Equal(t, string(slices.MinFunc(plain, bytes.Compare)), string(plain[low]))
		require.Equal(t, string(slices.MaxFunc(plain, bytes.Compare)), string(plain[high]))
	})
}

func TestGatheringByFixedMovesEqualsCopying(t *testing.T) {
	var got Values
	rapid.Check(t, func(t *rapid.T) {
		plain, values := drawArrays(t)
		indexes := rapid.SliceOf(rapid.Int32Range(0, int32(len(plain)-1))).Draw(t, "indexes")
		var want Values
		for _, index := range indexes {
			want.push(plain[index])
		}
		gather(&got, 0, values, indexes)
		require.Equal(t, string(want.Data), string(got.Data))
		require.True(t, slices.Equal(want.Offsets, got.Offsets))
	})
}

func TestDecimalExtremesAreSigned(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := Type{Physical: format.FixedLenByteArray, Decimal: true, Width: rapid.IntRange(1, 16).Draw(t, "width")}
		plain := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 1, 0x7F, 0x80, 0xFF, 0xFF}), kind.Width, kind.Width), 1, 40).Draw(t, "values")
		low, high := byteExtremes(kind, Values{Data: slices.Concat(plain...)}, len(plain))
		require.Equal(t, slices.MinFunc(plain, kind.Compare), plain[low])
		require.Equal(t, slices.MaxFunc(plain, kind.Compare), plain[high])
	})
}

func TestDecimalsBecomeLongsAsTheyDoByteByByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, n := rapid.IntRange(1, 8).Draw(t, "width"), rapid.IntRange(1, 20).Draw(t, "values")
		c := Conversion{From: Type{Physical: format.FixedLenByteArray, Width: width, Decimal: true}, To: Type{Physical: format.Int64, Width: 8, Decimal: true}}
		from := Values{Data: rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 0x7F, 0x80, 0xFF}), n*width, n*width).Draw(t, "bytes")}
		got, err := c.Apply(Vector{Entries: n, Values: from}, new(Vector))
		require.NoError(t, err)
		for i := range n {
			want := make([]byte, 8)
			require.True(t, c.restoreDecimal(want, from.At(width, i)))
			require.Equal(t, want, got.Values.At(8, i))
		}
	})
}

func TestTheDictionaryNumbersValuesAsAMapDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.SampledFrom([]int{0, 0, 0, 3, 4, 8, 15, 16}).Draw(t, "width")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		distinct, want := 1<<random.IntN(17), map[string]int32{}
		d := dictionary{width: width, mostBytes: 1 << 30, mostMemory: 1 << 30}
		var wantPage []byte
		for range 3 {
			var values Values
			var wantIndexes []int32
			for range 1 + random.IntN(2*distinct) {
				// Values differ in two bytes anywhere, or only in their length.
				n := random.IntN(distinct)
				value := make([]byte, cmp.Or(width, n%40))
				if len(value) > 1 && n > 40 {
					value[n%7%len(value)], value[len(value)-1] = byte(n>>8), byte(n)
				}
				if _, known := want[string(value)]; !known {
					var one Values
					one.Add(width, value)
					want[string(value)], wantPage = int32(len(want)), appendPlain(wantPage, Type{Physical: format.ByteArray, Width: width}, one)
				}
				values.Add(width, value)
				wantIndexes = append(wantIndexes, want[string(value)])
			}
			indexes := make([]int32, len(wantIndexes))
			require.True(t, d.encode(new(lookup), indexes, values))
			require.True(t, slices.Equal(wantIndexes, indexes))
			require.True(t, bytes.Equal(wantPage, appendPlain(nil, Type{Physical: format.ByteArray, Width: width}, d.values)))
		}
	})
}

func TestValuesWithOneHashStayApart(t *testing.T) {
	for length := 1; length < 2*wordsBytes; length++ {
		for differing := range length {
			d := dictionary{mostBytes: 1 << 10, mostMemory: 1 << 10}
			var values Values
			values.push(append(make([]byte, 0, 100), bytes.Repeat([]byte("a"), length)...))
			values.Data = slices.Grow(values.Data, wordsBytes)
			indexes := make([]int32, 1)
			require.True(t, d.encode(new(lookup), indexes, values))
			d.values.Data[differing] = '!' // as if another value had its hash
			require.True(t, d.encode(new(lookup), indexes, values))
			require.Equal(t, []int32{1}, indexes)
		}
	}
}

func TestBitsComeBackFromTheirPackedForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		flags := rapid.SliceOfN(rapid.ByteMax(1), 1, 40).Draw(t, "flags")
		want := make([]byte, (len(flags)+7)/8)
		for i, flag := range flags {
			want[i/8] |= flag << (i % 8)
		}
		require.Equal(t, want, appendBits(nil, flags))
		back := make([]byte, len(flags))
		unpackBits(back, want)
		require.Equal(t, flags, back)
	})
}

func TestFilteringAFlatColumnEqualsTakingItsRowsApart(t *testing.T) {
	var f Filter
	rapid.Check(t, func(t *rapid.T) {
		kind := Type{Width: rapid.SampledFrom([]int{0, 1, 4, 8, 40}).Draw(t, "width"), MaxDef: rapid.Uint8Range(0, 2).Draw(t, "levels")}
		var all Cursor
		dead := rapid.SliceOf(rapid.Bool()).Draw(t, "dead")
		nulls := rapid.Bool().Draw(t, "nulls")
		for i := range dead {
			level := kind.MaxDef
			all.Entries++
			if nulls {
				level = rapid.Uint8Range(0, kind.MaxDef).Draw(t, "level")
			}
			if kind.MaxDef > 0 {
				all.Def = append(all.Def, level)
			}
			if level == kind.MaxDef {
				all.Values.Add(kind.Width, bytes.Repeat([]byte{byte(i)}, cmp.Or(kind.Width, 5*i%47)))
			}
		}
		var want, got Vector
		for _, gone := range dead {
			if row := all.Next(&kind, nil); !gone {
				want.AddRow(&kind, row)
			}
		}
		f.Reset(dead)
		head, tail := all.cut(kind, len(dead)/2)
		got.Append(f.Apply(kind, head))
		got.Append(f.Apply(kind, tail))
		require.Equal(t, fmt.Sprint(want), fmt.Sprint(got))
	})
}

func TestTheMethodFollowsTheColumnAndKeepsEveryPage(t *testing.T) {
	fast, err := NewCodec("zstd", 0)
	require.NoError(t, err)
	var e methodChooser
	var c compressor
	random, le := rand.New(rand.NewPCG(1, 2)), binary.LittleEndian
	for want, value := range []func(i uint64) []byte{
		strided:        func(uint64) []byte { return le.AppendUint64(nil, random.Uint64N(1<<32)) },
		stridedHuffman: func(uint64) []byte { return fmt.Appendf(nil, "%08x", random.Uint32()) },
		longMatches:    func(i uint64) []byte { return le.AppendUint64(nil, i%100*0x9E3779B97F4A7C15) },
		shortMatches: func(uint64) []byte {
			return le.AppendUint64(nil, random.Uint64N(50)*0x9E3779B97F4A7C15<<16|random.Uint64N(1<<16))
		},
	} {
		for range retryAfter + 1 {
			var page []byte
			for i := range uint64(2000) {
				page = append(page, value(i)...)
			}
			stored, err := e.compress(&c, page, stride.Layout{Width: 8}, &Options{Codec: fast, Adaptive: true})
			require.NoError(t, err)
			back := make([]byte, len(page))
			require.NoError(t, decompress(format.Zstd, back, stored))
			require.Equal(t, page, back)
		}
		require.Equal(t, method(want), e.method)
	}
}

func TestADictionaryIsKeptWhereLaterPagesWillRepeatItsValues(t *testing.T) {
	fast, err := NewCodec("zstd", 0)
	require.NoError(t, err)
	for _, c := range []struct {
		distinct, chunkRows int64
		want                bool
	}{{100, 0, true}, {50_000, 0, false}, {50_000, 1_000_000, true}, {1_000_000, 10_000_000, false}} {
		w := NewWriter(Type{Physical: format.Int64, Width: 8}, Options{
			Codec: fast, PageBytes: 1 << 20, PageRows: 20_000, DictionaryBytes: 2 << 20, DictionaryMemory: 64 << 20, ChunkRows: c.chunkRows,
		})
		v, random := Vector{Entries: 20_000}, rand.New(rand.NewPCG(1, 2))
		for range v.Entries {
			v.Values.Data = binary.LittleEndian.AppendUint64(v.Values.Data, uint64(random.Int64N(c.distinct)))
		}
		require.NoError(t, w.Write(v))
		chunk, err := w.Finish()
		require.NoError(t, err)
		require.Equal(t, c.want, slices.Contains(chunk.Meta.Encodings, format.RLEDictionary), "%+v", c)
	}
}
