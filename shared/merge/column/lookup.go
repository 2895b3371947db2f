package column

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/zeebo/xxh3"
)

const (
	lookupBatch = 256
	// A value of up to wordsBytes is hashed and compared as four words, whatever its length.
	wordsBytes = 32
	// A dictionary of up to cachedBytes stays in the processor's cache.
	cachedBytes = 64 << 10
)

// seeds keep any fixed set of values from colliding. No output depends on them.
var seeds = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}

// wordMasks keep the first bytes of four words.
var wordMasks = func() (masks [wordsBytes + 1][4]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0xFF << (8 * (i % 8))
		}
	}
	return masks
}()

// lookup has the steps, and the buffers, by which a dictionary takes a batch of values.
type lookup struct {
	hashes [lookupBatch]uint32
	missed [lookupBatch]int32
	// touched keeps the compiler from dropping reads whose only purpose is to fill the cache.
	touched byte
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func scatter(n uint64) uint32 { return uint32(mix(n, 0xD6E8FEB86659FD93)) }

func (l *lookup) hash(width int, values Values) []uint32 {
	hashes := l.hashes[:values.Len(width)]
	switch width {
	case 4:
		hashNumbers(hashes, unsafecast.Slice[uint32](values.Data))
	case 8:
		hashNumbers(hashes, unsafecast.Slice[uint64](values.Data))
	default:
		hashArrays(hashes, width, values)
	}
	return hashes
}

func hashNumbers[T uint32 | uint64](hashes []uint32, values []T) {
	seed := seeds[0]
	for i, value := range values[:len(hashes)] {
		hashes[i] = scatter(mix(uint64(value)^seed, 0x9E3779B97F4A7C15))
	}
}

func hashArrays(hashes []uint32, width int, values Values) {
	le := binary.LittleEndian
	var padded [wordsBytes]byte
	for i := range hashes {
		value := values.At(width, i)
		if len(value) > wordsBytes {
			hashes[i] = uint32(xxh3.HashSeed(value, seeds[0]))
			continue
		}
		words := &padded
		if cap(value) >= wordsBytes {
			words = (*[wordsBytes]byte)(value[:wordsBytes])
		} else {
			copy(padded[:], value)
		}
		mask := &wordMasks[len(value)]
		head := mix(le.Uint64(words[0:])&mask[0]^seeds[0], le.Uint64(words[8:])&mask[1]^seeds[1])
		tail := mix(le.Uint64(words[16:])&mask[2]^seeds[2], le.Uint64(words[24:])&mask[3]^seeds[3])
		hashes[i] = scatter(head ^ tail + uint64(len(value)))
	}
}

// mismatches returns the positions of the values that differ from the dictionary's at their guessed index.
func (l *lookup) mismatches(width int, values, dictionary Values, guesses []int32) []int32 {
	missed := l.missed[:len(guesses)]
	switch {
	case dictionary.Len(width) == 0:
		for i := range missed {
			missed[i] = int32(i)
		}
		return missed
	case width == 4:
		return otherNumbers(missed, unsafecast.Slice[uint32](values.Data), unsafecast.Slice[uint32](dictionary.Data), guesses)
	case width == 8:
		return otherNumbers(missed, unsafecast.Slice[uint64](values.Data), unsafecast.Slice[uint64](dictionary.Data), guesses)
	}
	if width == 0 && len(dictionary.Data) > cachedBytes {
		l.touched += touch(dictionary, guesses)
	}
	return otherArrays(missed, width, values, dictionary, guesses)
}

func otherNumbers[T uint32 | uint64](missed []int32, values, dictionary []T, guesses []int32) []int32 {
	n := 0
	for i, value := range values[:len(guesses)] {
		missed[n] = int32(i)
		n += oneIf(dictionary[guesses[i]] != value)
	}
	return missed[:n]
}

// touch reads a byte of each of some arrays. In so short a loop, many cache misses overlap.
func touch(arrays Values, indexes []int32) (sum byte) {
	last := uint32(len(arrays.Data) - 1)
	for _, index := range indexes {
		start := arrays.Offsets[index]
		sum += arrays.Data[min(start, last)] + arrays.Data[min(start+wordsBytes-1, last)]
	}
	return sum
}

func otherArrays(missed []int32, width int, values, dictionary Values, guesses []int32) []int32 {
	le := binary.LittleEndian
	n := 0
	for i, index := range guesses {
		missed[n] = int32(i)
		value, stored := values.At(width, i), dictionary.At(width, int(index))
		if len(value) > wordsBytes || cap(value) < wordsBytes || cap(stored) < wordsBytes {
			n += oneIf(!bytes.Equal(value, stored))
			continue
		}
		a, b := (*[wordsBytes]byte)(value[:wordsBytes]), (*[wordsBytes]byte)(stored[:wordsBytes])
		mask := &wordMasks[len(value)]
		difference := uint64(len(value) ^ len(stored))
		difference |= (le.Uint64(a[0:]) ^ le.Uint64(b[0:])) & mask[0]
		difference |= (le.Uint64(a[8:]) ^ le.Uint64(b[8:])) & mask[1]
		difference |= (le.Uint64(a[16:]) ^ le.Uint64(b[16:])) & mask[2]
		difference |= (le.Uint64(a[24:]) ^ le.Uint64(b[24:])) & mask[3]
		n += oneIf(difference != 0)
	}
	return missed[:n]
}
