package zstdframe

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var decoder, _ = zstd.NewReader(nil)

// content makes up data, and the calls that write it.
type content struct {
	random *rand.Rand
	// literal draws a byte.
	literal func() byte
	data    []byte
	calls   []func(*Writer)
}

func newContent(seed uint64) *content {
	random := rand.New(rand.NewPCG(seed, 1))
	first, alphabet, skew := random.IntN(2)*random.IntN(256), 1<<random.IntN(9), random.IntN(4)
	return &content{random: random, literal: func() byte {
		n := alphabet
		for range skew {
			n = 1 + random.IntN(n)
		}
		return byte(first + random.IntN(n))
	}}
}

// below draws a number of any magnitude up to so many bits.
func (c *content) below(bits int) uint32 { return c.random.Uint32N(1 << c.random.IntN(bits+1)) }

func (c *content) play(s Sequence) {
	for range s.Literals {
		c.data = append(c.data, c.literal())
	}
	for range s.Match {
		c.data = append(c.data, c.data[len(c.data)-int(s.Offset)])
	}
}

func (c *content) addLiterals(n uint32) {
	from := len(c.data)
	c.play(Sequence{Literals: n})
	data := c.data[from:]
	c.calls = append(c.calls, func(w *Writer) { w.AddLiterals(data) })
}

func (c *content) addSequences(sequences []Sequence, rest uint32) {
	from := len(c.data)
	for _, s := range sequences {
		c.play(s)
	}
	c.play(Sequence{Literals: rest})
	data := c.data[from:]
	c.calls = append(c.calls, func(w *Writer) { w.AddSequences(data, sequences) })
}

func (c *content) addRun(s Sequence, n int, rest uint32) {
	from := len(c.data)
	for range n {
		c.play(s)
	}
	c.play(Sequence{Literals: rest})
	data := c.data[from:]
	c.calls = append(c.calls, func(w *Writer) { w.AddRun(data, s, n) })
}

func (c *content) requireRoundTrip(t require.TestingT, w *Writer, leastHuffman int) (size int) {
	w.Begin(nil, len(c.data), Options{WindowLog: 22, LeastHuffman: leastHuffman})
	for _, call := range c.calls {
		call(w)
	}
	frame := w.End()
	back, err := decoder.DecodeAll(frame, nil)
	require.NoError(t, err)
	require.True(t, string(c.data) == string(back), "the data changed")
	return len(frame)
}

func TestAnyBlocksDecodeToTheirData(t *testing.T) {
	var w Writer
	rapid.Check(t, func(t *rapid.T) {
		c := newContent(rapid.Uint64().Draw(t, "seed"))
		c.addLiterals(1 + c.below(18))
		offset := uint32(1)
		draw := func(literalBits, matchBits, offsetBits int) Sequence {
			if c.random.IntN(3) > 0 {
				offset = min(1+c.below(offsetBits), uint32(len(c.data)))
			}
			return Sequence{c.below(literalBits), MinMatch + c.below(matchBits), offset}
		}
		for range c.random.IntN(8) {
			if c.random.IntN(4) == 0 {
				s := draw(8, 8, 20)
				s.Literals++
				c.addRun(s, 1+int(c.below(11)), c.below(10))
				continue
			}
			literalBits, matchBits, offsetBits := c.random.IntN(18), c.random.IntN(18), c.random.IntN(21)
			var sequences []Sequence
			room := uint32(BlockBytes)
			for range c.below(14) {
				if s := draw(literalBits, matchBits, offsetBits); s.Literals+s.Match <= room {
					sequences = append(sequences, s)
					room -= s.Literals + s.Match
				}
			}
			c.addSequences(sequences, min(c.below(12), room))
		}
		c.requireRoundTrip(t, &w, c.random.IntN(3))
	})
}

func TestEveryWayToCountSequences(t *testing.T) {
	for _, n := range []int{1, 0x7F, 0x80, 0x7EFF, 0x7F00, BlockBytes / MinMatch} {
		c := newContent(1)
		c.addLiterals(4)
		sequences := make([]Sequence, n)
		for i := range sequences {
			sequences[i] = Sequence{Match: MinMatch, Offset: 1 + c.below(2)}
		}
		c.addSequences(sequences, 0)
		require.Less(t, c.requireRoundTrip(t, new(Writer), 0), 30+n)
	}
}

func TestTheLongestCodesFitTogether(t *testing.T) {
	c := newContent(1)
	c.addRun(Sequence{1, 1<<16 - 1, 1}, 64, 0)
	for literals := uint32(1 << 15); literals <= 1<<16; literals *= 2 {
		long := Sequence{literals, BlockBytes - literals - 100, 1 << 22}
		c.addSequences([]Sequence{{1, 3, 2}, long, {2, 4, 1}}, 0)
	}
	c.requireRoundTrip(t, new(Writer), 1)
}

func TestAnOffsetInABlockThatIsStoredRawIsNotRepeated(t *testing.T) {
	c := newContent(1)
	c.literal = func() byte { return byte(c.random.Uint32()) }
	c.addSequences([]Sequence{{100, 3, 50}}, 0)
	c.addSequences([]Sequence{{1, 1000, 50}}, 0)
	require.Less(t, c.requireRoundTrip(t, new(Writer), 0), 140)
}

func TestHuffmanCodesForOddCounts(t *testing.T) {
	fibonacci := []int{1, 1}
	for len(fibonacci) < 24 {
		fibonacci = append(fibonacci, fibonacci[len(fibonacci)-1]+fibonacci[len(fibonacci)-2])
	}
	// even gives each of n bytes the count of 20, and the one after them another.
	even := func(n, last int) []int { return append(slices.Repeat([]int{20}, n), last) }
	for name, c := range map[string]struct {
		counts      []int
		bitsPerByte float64
	}{
		"one byte":                             {[]int{0, 5000}, 0.1},
		"two bytes":                            {[]int{3000, 2000}, 1.1},
		"the last two bytes":                   {append(make([]int, 255), 2000, 3000)[1:], 1.1},
		"a tree that is too deep":              {fibonacci, 2.7},
		"equal weights that fit plainly":       {even(128, 2560), 4.7},
		"equal weights that cannot be written": {even(192, 1280), 8.1},
		"every byte":                           {even(255, 50_000), 1.8},
	} {
		var data []byte
		for b, count := range c.counts {
			data = append(data, slices.Repeat([]byte{byte(b)}, count)...)
		}
		literals := content{data: data, calls: []func(*Writer){func(w *Writer) { w.AddLiterals(data) }}}
		size := literals.requireRoundTrip(t, new(Writer), 1)
		require.Less(t, 8*float64(size)/float64(len(data)), c.bitsPerByte, name)
	}
}

func TestABlockWhoseLastTableWouldEndTooSoonStillDecodes(t *testing.T) {
	c := newContent(1)
	c.literal = func() byte { return 'a' }
	c.addSequences([]Sequence{{Literals: 8, Match: 100, Offset: 1}}, 0)
	c.addSequences([]Sequence{{Literals: 8, Match: 3, Offset: 1}, {Literals: 8, Match: 4, Offset: 1}}, 100)
	c.requireRoundTrip(t, new(Writer), 1)
}
