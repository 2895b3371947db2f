package column

import (
	"bytes"
	"math/bits"
	"slices"
)

const (
	firstSlots = 64
	// slotsPerValue keeps the table so empty that nine values in ten are in the first slot tried.
	slotsPerValue = 4
	// entryBytes is what a value takes besides itself: its slots, which double at a time.
	entryBytes = 32
)

// dictionary collects the distinct values of a chunk. It compares bits, so
// that NaN payloads and the sign of zero survive. It is an open hash table,
// because a Go map takes several times as long for each value.
type dictionary struct {
	width int
	// mostBytes bounds its page, and mostMemory that with the slots.
	mostBytes, mostMemory int

	values Values
	count  int32
	// slots hold an index plus one, or 0.
	slots []uint32
	// settled is how many of the values finished pages use, and settledBytes their size.
	settled      int32
	settledBytes int
}

// encode sets dst to the index of each value. It fails if the dictionary would outgrow its limits.
//
// It takes a batch through one step at a time, with no branch that depends on a value, so that cache misses overlap.
// Only the values that are not in their first slot are then looked for one by one.
func (d *dictionary) encode(l *lookup, dst []int32, values Values) (fits bool) {
	if d.slots == nil {
		d.slots = make([]uint32, firstSlots)
	}
	for guesses := range slices.Chunk(dst, lookupBatch) {
		var batch Values
		batch, values = values.cut(d.width, len(guesses))
		hashes := l.hash(d.width, batch)
		guess(guesses, d.slots, hashes)
		for _, i := range l.mismatches(d.width, batch, d.values, guesses) {
			guesses[i], fits = d.findOrAdd(batch.At(d.width, int(i)), hashes[i])
			if !fits {
				return false
			}
		}
	}
	return true
}

// guess sets dst to the index in each hash's first slot, or to 0.
func guess(dst []int32, slots []uint32, hashes []uint32) {
	mask := uint32(len(slots) - 1)
	for i, hash := range hashes[:len(dst)] {
		dst[i] = max(int32(slots[hash&mask]), 1) - 1
	}
}

func (d *dictionary) findOrAdd(value []byte, hash uint32) (index int32, fits bool) {
	mask := uint32(len(d.slots) - 1)
	for ; d.slots[hash&mask] != 0; hash++ {
		index := int32(d.slots[hash&mask] - 1)
		if bytes.Equal(d.values.At(d.width, int(index)), value) {
			return index, true
		}
	}
	size := len(d.values.Data) + len(value)
	if d.width == 0 {
		size += 4 * int(d.count+1)
	}
	if size > d.mostBytes || size+int(d.count+1)*entryBytes > d.mostMemory {
		return 0, false
	}
	d.values.Data = withRoom(d.values.Data, len(value)+wordsBytes)
	d.values.Add(d.width, value)
	d.count++
	d.slots[hash&mask] = uint32(d.count)
	if int(d.count)*slotsPerValue > len(d.slots) {
		d.grow()
	}
	return d.count - 1, true
}

func (d *dictionary) grow() {
	d.slots = make([]uint32, 2*len(d.slots))
	clear(d.slots) // fresh memory that is read before it is written faults twice, and interrupts the other cores
	mask := uint32(len(d.slots) - 1)
	var l lookup // the caller's still has its batch
	rest := d.values
	for done := 0; done < int(d.count); {
		var batch Values
		batch, rest = rest.cut(d.width, min(int(d.count)-done, lookupBatch))
		for _, hash := range l.hash(d.width, batch) {
			for d.slots[hash&mask] != 0 {
				hash++
			}
			done++
			d.slots[hash&mask] = uint32(done)
		}
	}
}

// settle notes that a page has ended.
func (d *dictionary) settle() {
	d.settled = d.count
	d.settledBytes = d.values.plainSize()
}

// close keeps only the settled values. The dictionary takes no more until it is reset.
func (d *dictionary) close() {
	kept, _ := d.values.cut(d.width, int(d.settled))
	d.values = Values{Data: slices.Clone(kept.bytes()), Offsets: slices.Clone(kept.Offsets)}
	d.count = d.settled
	d.slots = nil
}

func (d *dictionary) reset() {
	clear(d.slots)
	d.values.reset()
	d.count = 0
	d.settle()
}

// indexBits is at least 1, because some readers reject a width of 0.
func (d *dictionary) indexBits() int { return max(bits.Len32(uint32(d.count-1)), 1) }
