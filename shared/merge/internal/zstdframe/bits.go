package zstdframe

import (
	"encoding/binary"
	"slices"
)

// mostPending is how many bits may wait for a flush.
const mostPending = 53

// pending holds the bits that wait to be stored. New ones enter at the top of the word and push the others down.
// So the lowest 11 bits of a word that is added need no masking: they are never reached.
type pending struct{ word, count uint64 }

// addTop adds the n highest bits of word.
func (p pending) addTop(word, n uint64) pending { return pending{p.word>>(n&63) | word, p.count + n} }

// add adds a value of n bits.
func (p pending) add(value, n uint64) pending { return p.addTop(value<<(-n&63), n) }

// flush stores a word at out[at:], and returns what is left of its last byte and where that goes.
// Only the lowest byte of the count is valid.
func (p pending) flush(out []byte, at int) (pending, int) {
	binary.LittleEndian.PutUint64(out[at:at+8:at+8], p.word>>(-p.count&63))
	return pending{p.word, p.count & 7}, at + int(uint8(p.count)>>3)
}

// pad returns out up to the end of the last byte that has bits.
func (p pending) pad(out []byte, at int) []byte {
	p, at = p.flush(out, at)
	return out[:at+int(p.count+7)/8]
}

// end closes a stream that is read backwards, from a bit that marks its end.
func (p pending) end(out []byte, at int) []byte {
	p, at = p.flush(out, at)
	return p.add(1, 1).pad(out, at)
}

// withRoom extends dst for a stream of so many bits, and returns where that starts.
func withRoom(dst []byte, bits int) (out []byte, at int) {
	room := bits/8 + 16
	return slices.Grow(dst, room)[:len(dst)+room], len(dst)
}
