package columnar

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/zeebo/xxh3"

	"sinter/shared/merge/column"
)

// seeds keep any fixed set of rows from colliding. No output depends on them.
var seeds = [...]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}

// hasher hashes whole rows, a column at a time. It holds buffers, and shares no code with what moves the rows.
type hasher struct {
	rows, words []uint64
}

// sum adds up the hashes of a batch's rows. So the sum over many batches does not depend on the order of their rows,
// and changes if a value goes to another row or column.
func (h *hasher) sum(types []column.Type, b Batch) (sum uint64) {
	h.rows = extend(h.rows[:0], b.Rows(), 0)
	clear(h.rows)
	for c := range b {
		if types[c].MaxRep > 0 {
			mixRepeated(h.rows, &types[c], &b[c])
		} else {
			mixFlat(h.rows, types[c].MaxDef, b[c].Def, h.wordsOf(types[c].Width, b[c].Values))
		}
	}
	for _, row := range h.rows {
		sum += mix(row, seeds[5])
	}
	return sum
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func mix(hash, word uint64) uint64 { return fold(hash^word, 0x9E3779B97F4A7C15) }

// mixFlat takes a word for each value. A null has one made of its level.
func mixFlat(rows []uint64, maxDef uint8, levels []uint8, words []uint64) {
	null := seeds[4]
	switch len(words) {
	case len(rows):
		for i, word := range words {
			rows[i] = mix(rows[i], word)
		}
	case 0:
		for i, level := range levels {
			rows[i] = mix(rows[i], null+uint64(level))
		}
	default:
		var n uint32
		last := uint32(len(words) - 1)
		for i, level := range levels {
			defined := oneIf(level == maxDef)
			mask := -uint64(defined)
			rows[i] = mix(rows[i], words[min(n, last)]&mask|(null+uint64(level))&^mask)
			n += defined
		}
	}
}

func mixRepeated(rows []uint64, t *column.Type, v *column.Vector) {
	row, value := -1, 0
	for i, level := range v.Def {
		row += int(oneIf(v.Rep[i] == 0))
		hash := mix(rows[row], seeds[4]+uint64(v.Rep[i])<<8+uint64(level))
		if level == t.MaxDef {
			hash = mix(hash, hashBytes(v.Values.At(t.Width, value)))
			value++
		}
		rows[row] = hash
	}
}

// wordsOf returns each value as a number: itself if it is one, and otherwise its hash.
func (h *hasher) wordsOf(width int, values column.Values) []uint64 {
	if width == 8 {
		return unsafecast.Slice[uint64](values.Data)
	}
	h.words = extend(h.words[:0], values.Len(width), 0)
	words := h.words
	switch width {
	case 0:
		for i := range words {
			words[i] = hashBytes(values.Data[values.Offsets[i]:values.Offsets[i+1]])
		}
	case 1:
		for i, value := range values.Data {
			words[i] = uint64(value)
		}
	case 4:
		for i, value := range unsafecast.Slice[uint32](values.Data) {
			words[i] = uint64(value)
		}
	default:
		for i := range words {
			words[i] = hashBytes(values.At(width, i))
		}
	}
	return words
}

// shortMasks keep the first bytes of four words.
var shortMasks = func() (masks [shortBytes + 1][4]uint64) {
	for n := range masks {
		for i := range masks[n] {
			masks[n][i] = ^(math.MaxUint64 << (8 * max(n-8*i, 0)))
		}
	}
	return masks
}()

// hashBytes hashes a short value itself, because xxh3 branches on its length, and is mispredicted where lengths vary.
func hashBytes(value []byte) uint64 {
	n := len(value)
	if n > shortBytes {
		return xxh3.Hash(value)
	}
	if cap(value) < shortBytes {
		var padded [shortBytes]byte
		copy(padded[:], value)
		value = padded[:]
	}
	le, mask := binary.LittleEndian, &shortMasks[n]
	value = value[:shortBytes]
	first := fold(le.Uint64(value)&mask[0]^seeds[0], le.Uint64(value[8:])&mask[1]^seeds[1])
	second := fold(le.Uint64(value[16:])&mask[2]^seeds[2], le.Uint64(value[24:])&mask[3]^seeds[3])
	return first + second + uint64(n)
}
