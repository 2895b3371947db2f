package keyjoin

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// headerBytes of an entry hold its sequence number and the length of its key.
const headerBytes = 12

// table maps keys to their highest sequence number. It holds no pointers,
// so its size is known and it costs the collector nothing.
type table struct {
	entries []byte
	// A slot has the low half of a hash, then 1 more than the offset of its entry.
	slots []uint64
	// filter has a byte for each slot, in which each hash that starts there sets a bit.
	// It turns most absent keys away, by a branch that is easier to predict than a search is.
	filter []uint8
	count  int
	// touched keeps the compiler from dropping reads whose only purpose is to fill the cache.
	touched uint8
}

func filterBit(hash uint64) uint8 { return 1 << (hash >> 29 & 7) }

func (t *table) mayHave(hash uint64) bool {
	return t.count > 0 && t.filter[int(hash)&(len(t.filter)-1)]&filterBit(hash) != 0
}

// touch fetches what a search for each hash reads first.
func (t *table) touch(hashes []uint64) {
	if len(t.slots) == 0 {
		return
	}
	var sum uint8
	for _, hash := range hashes {
		i := int(hash) & (len(t.slots) - 1)
		sum += t.filter[i] + uint8(t.slots[i])
	}
	t.touched = sum
}

func (t *table) bytes() int { return len(t.entries) + 9*len(t.slots) }

func (t *table) entry(offset int) (header, key []byte) {
	header = t.entries[offset : offset+headerBytes]
	return header, t.entries[offset+headerBytes:][:binary.LittleEndian.Uint32(header[8:])]
}

// find returns the header of a key's entry, or else nil and the free slot for it.
func (t *table) find(hash uint64, key []byte) (header []byte, free int) {
	mask := len(t.slots) - 1
	for i := int(hash) & mask; ; i = (i + 1) & mask {
		slot := t.slots[i]
		if slot == 0 {
			return nil, i
		}
		if uint32(slot>>32) == uint32(hash) {
			if header, have := t.entry(int(uint32(slot)) - 1); bytes.Equal(have, key) {
				return header, i
			}
		}
	}
}

func (t *table) get(hash uint64, key []byte) (sequence int64, found bool) {
	if !t.mayHave(hash) {
		return 0, false
	}
	header, _ := t.find(hash, key)
	if header == nil {
		return 0, false
	}
	return int64(binary.LittleEndian.Uint64(header)), true
}

func (t *table) put(hash uint64, key []byte, sequence int64) {
	if 3*(t.count+1) > 2*len(t.slots) {
		t.grow()
	}
	le := binary.LittleEndian
	header, free := t.find(hash, key)
	if header != nil {
		le.PutUint64(header, max(le.Uint64(header), uint64(sequence)))
		return
	}
	t.slots[free] = hash<<32 | uint64(len(t.entries)+1)
	t.filter[int(hash)&(len(t.filter)-1)] |= filterBit(hash)
	t.count++
	entries := le.AppendUint64(t.entries, uint64(sequence))
	entries = le.AppendUint32(entries, uint32(len(key)))
	t.entries = append(entries, key...)
}

func (t *table) grow() {
	old := t.slots
	t.slots = make([]uint64, max(2*len(old), 4))
	t.filter = make([]uint8, len(t.slots))
	// Fresh memory that is read before it is written faults twice.
	clear(t.slots)
	clear(t.filter)
	mask := len(t.slots) - 1
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := int(slot>>32) & mask
		t.filter[i] |= filterBit(slot >> 32)
		for t.slots[i] != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
	}
}

// clear keeps the buffers, unless the slots alone would fill half of a budget.
func (t *table) clear(budget int) {
	t.entries = t.entries[:0]
	t.count = 0
	if t.bytes() > budget/2 {
		t.slots, t.filter = nil, nil
	}
	clear(t.filter)
	clear(t.slots)
}

func (t *table) all() iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		for offset := 0; offset < len(t.entries); {
			header, key := t.entry(offset)
			offset += headerBytes + len(key)
			if !yield(key, int64(binary.LittleEndian.Uint64(header))) {
				return
			}
		}
	}
}
