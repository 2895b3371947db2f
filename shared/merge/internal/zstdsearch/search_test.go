package zstdsearch

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sinter/shared/merge/internal/zstdframe"
)

var (
	decoder, _ = zstd.NewReader(nil)
	level1, _  = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false))
)

// requireRoundTrip returns the larger of the two lengths' sizes.
func requireRoundTrip(t require.TestingT, e *Encoder, page []byte, width int) (size int) {
	const before = "header"
	for _, least := range []Length{Short, Long} {
		frame := e.Append([]byte(before), page, least, width)
		require.Equal(t, before, string(frame[:len(before)]))
		back, err := decoder.DecodeAll(frame[len(before):], nil)
		require.NoError(t, err)
		require.True(t, bytes.Equal(page, back), "the page changed")
		size = max(size, len(frame)-len(before))
	}
	return size
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

// repetitive returns n bytes, some new and some copied from anywhere before.
func repetitive(seed uint64, n int) (page []byte) {
	random := rand.New(rand.NewPCG(seed, 1))
	alphabet, literalBits, matchBits := 1+random.IntN(256), 1+random.IntN(18), 1+random.IntN(18)
	for len(page) < n {
		for range 1 + random.IntN(1<<random.IntN(literalBits)) {
			page = append(page, byte(random.IntN(alphabet)))
		}
		offset := 1 + random.IntN(min(len(page), 1<<random.IntN(22)))
		for range random.IntN(1 << random.IntN(matchBits)) {
			page = append(page, page[len(page)-offset])
		}
	}
	return page[:n]
}

// sentences returns a page of PLAIN strings.
func sentences() (page []byte) {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("the a of parcel courier returned damaged customer promptly warehouse invoice delayed signature missing")
	for range 20_000 {
		var value []byte
		for range 2 + random.IntN(6) {
			value = fmt.Append(value, words[random.IntN(len(words))], " ")
		}
		page = append(binary.LittleEndian.AppendUint32(page, uint32(len(value))), value...)
	}
	return page
}

// sortedKeys returns a page of longs, each of which comes a few times.
func sortedKeys() (page []byte) {
	random := rand.New(rand.NewPCG(1, 2))
	for key := range uint64(5000) {
		page = append(page, bytes.Repeat(binary.LittleEndian.AppendUint64(nil, key), 1+random.IntN(7))...)
	}
	return page
}

func TestEveryPageDecodesToItself(t *testing.T) {
	var e Encoder
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		page := repetitive(seed, int(seed*golden>>45)>>rapid.IntRange(0, 16).Draw(t, "halvings"))
		requireRoundTrip(t, &e, page, rapid.IntRange(-1, 300).Draw(t, "width"))
	})
}

func TestPagesThatEndNearABoundary(t *testing.T) {
	var e Encoder
	for _, page := range [][]byte{make([]byte, 2*segmentBytes), repetitive(3, segmentBytes+100)} {
		for n := range 3 * margin {
			requireRoundTrip(t, &e, page[:n], 8)
			requireRoundTrip(t, &e, page[:zstdframe.BlockBytes-margin+n], 8)
		}
		for _, n := range []int{-1, 0, 1, margin + 2} {
			requireRoundTrip(t, &e, page[:segmentBytes+n], 8)
		}
	}
}

func TestOddPagesTakeLittleMoreThanWhatIsNewInThem(t *testing.T) {
	far := noise(1000)
	for name, c := range map[string]struct {
		page []byte
		most int
	}{
		"all equal":             {bytes.Repeat([]byte{7}, 30<<20), 6000},
		"incompressible":        {noise(3 << 20), 3<<20 + 100},
		"one huge match":        {bytes.Repeat(noise(200_000), 2), 205_000},
		"long literal runs":     {slices.Concat(far, noise(100_001), far, far, far, noise(70_002)), 173_500},
		"a match past a window": {slices.Concat(far, make([]byte, 1<<windowLog), far), 2600},
	} {
		require.Less(t, requireRoundTrip(t, new(Encoder), c.page, 0), c.most, name)
	}
}

func TestUsualPagesAreNoLargerThanAtLevel1(t *testing.T) {
	for width, page := range map[int][]byte{0: sentences(), 8: sortedKeys()} {
		require.LessOrEqual(t, requireRoundTrip(t, new(Encoder), page, width), len(level1.EncodeAll(page, nil))*101/100)
	}
}

func TestAFrameDoesNotDependOnEarlierPages(t *testing.T) {
	var e Encoder
	page := sentences()
	first := e.Append(nil, page, Short, 0)
	e.Append(nil, page[1000:], Short, 0)
	require.True(t, bytes.Equal(first, e.Append(nil, page, Short, 0)))
}

func FuzzAppend(f *testing.F) {
	f.Add(sentences()[:2000], uint8(0))
	f.Add(sortedKeys()[:2000], uint8(8))
	var e Encoder
	f.Fuzz(func(t *testing.T, page []byte, width uint8) { requireRoundTrip(t, &e, page, int(width)) })
}

func BenchmarkSentences(b *testing.B) {
	var e Encoder
	page := sentences()
	for name, encode := range map[string]func(dst []byte) []byte{
		"long":    func(dst []byte) []byte { return e.Append(dst, page, Long, 0) },
		"short":   func(dst []byte) []byte { return e.Append(dst, page, Short, 0) },
		"library": func(dst []byte) []byte { return level1.EncodeAll(page, dst) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(page)))
			var frame []byte
			for b.Loop() {
				frame = encode(frame[:0])
			}
			b.ReportMetric(float64(len(frame)), "stored-bytes")
		})
	}
}
