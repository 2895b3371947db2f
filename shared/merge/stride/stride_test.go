package stride

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sinter/shared/merge/internal/zstdframe"
)

var decoder, _ = zstd.NewReader(nil)

func requireRoundTrip(t require.TestingT, e *Encoder, page []byte, layout Layout, huffman bool) (size int) {
	const before = "header"
	frame := e.Append([]byte(before), page, layout, huffman)
	require.Equal(t, before, string(frame[:len(before)]))
	back, err := decoder.DecodeAll(frame[len(before):], nil)
	require.NoError(t, err)
	require.True(t, string(page) == string(back), "the page changed")
	return len(frame) - len(before)
}

func TestEveryPageDecodesToItself(t *testing.T) {
	var e Encoder
	rapid.Check(t, func(t *rapid.T) {
		layout := Layout{rapid.IntRange(0, 40).Draw(t, "start"), rapid.IntRange(0, maxWidth+2).Draw(t, "width")}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		width := max(layout.Width, 1)
		from, steady := random.IntN(width), random.IntN(width+1)
		alphabet, oddsOfChange := 1+random.IntN(256), 1<<random.IntN(24)
		page := make([]byte, layout.Start+random.IntN(1<<random.IntN(20)))
		for i := range page {
			page[i] = byte(random.IntN(alphabet))
			if i >= width && (i+from)%width < steady && random.IntN(oddsOfChange) > 0 {
				page[i] = page[i-width]
			}
		}
		requireRoundTrip(t, &e, page, layout, rapid.Bool().Draw(t, "huffman"))
	})
}

func TestEveryPairOfLengthsHasItsCodes(t *testing.T) {
	var e Encoder
	random := rand.New(rand.NewPCG(1, 2))
	for width := zstdframe.MinMatch + 1; width <= maxWidth; width++ {
		for _, literals := range []int{1, 1 + random.IntN(width-zstdframe.MinMatch), width - zstdframe.MinMatch} {
			page := make([]byte, 200*width)
			for i := range page {
				if i%width < literals {
					page[i] = byte(random.Uint32())
				}
			}
			size := requireRoundTrip(t, &e, page, Layout{Width: width}, false)
			require.Less(t, size, 200*(literals+2)+3*width+4*word)
		}
	}
}

func TestOnlyWhatVariesIsStored(t *testing.T) {
	const values = 20_000
	random, le := rand.New(rand.NewPCG(1, 2)), binary.LittleEndian
	for name, c := range map[string]struct {
		add           func(page []byte, i uint64) []byte
		bytesPerValue float64
	}{
		"counter":    {func(p []byte, i uint64) []byte { return le.AppendUint64(p, 1e12+i) }, 1.1},
		"keys":       {func(p []byte, _ uint64) []byte { return le.AppendUint64(p, random.Uint64N(1<<24)) }, 3.01},
		"big-endian": {func(p []byte, _ uint64) []byte { return binary.BigEndian.AppendUint64(p, random.Uint64N(1<<16)) }, 2.01},
		"hashes": {func(p []byte, _ uint64) []byte {
			return hex.AppendEncode(append(le.AppendUint32(p, 19), "id-"...), le.AppendUint64(nil, random.Uint64()))
		}, 8.2},
	} {
		page := []byte("levels")
		for i := range uint64(values) {
			page = c.add(page, i)
		}
		size := requireRoundTrip(t, new(Encoder), page, Layout{len("levels"), len(page) / values}, true)
		require.Less(t, float64(size)/values, c.bytesPerValue, name)
	}
}

func TestLongAndShortRunsTakeTurns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, width := range []int{4, 8, 28, farOffset - 1, farOffset} {
		var page []byte
		for run, values := range []int{longRun + 1, 20, longRun, 3, 4 * longRun, longRun + 2} {
			for range values {
				page = append(append(page, byte(random.Uint32())), bytes.Repeat([]byte{byte(run)}, width-1)...)
			}
		}
		size := requireRoundTrip(t, new(Encoder), page, Layout{Width: width}, false)
		require.Less(t, size, len(page)/width*7/5+16*width+600)
	}
}

func FuzzAppend(f *testing.F) {
	f.Add(make([]byte, 400), uint8(3), uint8(8), true)
	f.Fuzz(func(t *testing.T, page []byte, start, width uint8, huffman bool) {
		requireRoundTrip(t, new(Encoder), page, Layout{int(start), int(width)}, huffman)
	})
}
