// Package extsort sorts records by key in fixed memory. What does not fit goes to a temporary file, in sorted runs.
package extsort

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"sinter/shared/buffers"
)

const blockBytes = 1 << 20

// Sorter takes records, and then gives them back once. Close it.
type Sorter struct {
	// Budget is the bytes of records that it holds.
	Budget int

	blocks         [][]byte
	entries, spare []entry
	held           int
	runs           runs
	// balance is the hashes of the records that went in, less those that came out.
	balance uint64
	// touched keeps the compiler from dropping reads whose only purpose is to fill the cache.
	touched byte
}

// entry locates a record. Most comparisons need only its prefix.
type entry struct {
	prefix [2]uint64
	offset uint32
	block  uint16
	// keyLength stops counting beyond the prefix.
	keyLength uint8
}

const (
	prefixBytes = 16
	// entryBytes counts an entry twice, because sorting copies it.
	entryBytes = 48
	// Records are touched in batches before they are read, so that their cache misses overlap.
	touchedAtOnce = 32
)

// record is the length of a key, the length of a row, and then the two.
type record []byte

const headerBytes = 8

func (r record) size() int {
	return headerBytes + int(binary.LittleEndian.Uint32(r)) + int(binary.LittleEndian.Uint32(r[4:]))
}

func (r record) key() []byte { return r[headerBytes:][:binary.LittleEndian.Uint32(r)] }

// Add copies a record.
func (s *Sorter) Add(key, row []byte) error {
	size := headerBytes + len(key) + len(row)
	if n := len(s.blocks); n == 0 || len(s.blocks[n-1])+size > cap(s.blocks[n-1]) {
		s.blocks = append(s.blocks, buffers.Get(max(size, blockBytes))[:0])
	}
	block := &s.blocks[len(s.blocks)-1]
	var prefix [prefixBytes]byte
	copy(prefix[:], key)
	e := entry{
		prefix:    [2]uint64{binary.BigEndian.Uint64(prefix[:]), binary.BigEndian.Uint64(prefix[8:])},
		offset:    uint32(len(*block)),
		block:     uint16(len(s.blocks) - 1),
		keyLength: uint8(min(len(key), prefixBytes+1)),
	}
	data := binary.LittleEndian.AppendUint32(*block, uint32(len(key)))
	data = binary.LittleEndian.AppendUint32(data, uint32(len(row)))
	data = append(data, key...)
	*block = append(data, row...)
	s.entries = append(s.entries, e)
	s.held += size + entryBytes
	s.balance += xxh3.Hash(s.record(e))
	if s.held < s.Budget && len(s.blocks) <= math.MaxUint16 {
		return nil
	}
	return s.runs.add(s.drain)
}

func (s *Sorter) record(e entry) record {
	r := record(s.blocks[e.block][e.offset:])
	return r[:r.size()]
}

// drain passes on the held records in order, and forgets them.
func (s *Sorter) drain(emit func(record) error) error {
	s.spare = slices.Grow(s.spare[:0], len(s.entries))[:len(s.entries)]
	s.sort(s.entries, s.spare)
	for batch := range slices.Chunk(s.entries, touchedAtOnce) {
		for _, e := range batch {
			r := s.blocks[e.block][e.offset:]
			s.touched += r[0] + r[min(64, len(r)-1)] + r[min(128, len(r)-1)]
		}
		for _, e := range batch {
			if err := emit(s.record(e)); err != nil {
				return err
			}
		}
	}
	for _, block := range s.blocks {
		buffers.Put(block)
	}
	s.blocks = nil
	s.entries = s.entries[:0]
	s.held = 0
	return nil
}

// Each passes every record to emit, in order. It fails, at the end, unless they are exactly those that were added.
func (s *Sorter) Each(emit func(key, row []byte) error) error {
	err := s.inOrder(func(r record) error {
		s.balance -= xxh3.Hash(r)
		return emit(r.key(), r[headerBytes+len(r.key()):])
	})
	if err != nil {
		return err
	}
	if s.balance != 0 {
		return errors.New("verification failed: the sorted rows differ from those that were read")
	}
	return nil
}

// inOrder passes on the records from memory, or by merging the runs if any went to disk.
func (s *Sorter) inOrder(emit func(record) error) error {
	if s.runs.file == nil {
		return s.drain(emit)
	}
	if err := s.runs.add(s.drain); err != nil {
		return err
	}
	s.entries, s.spare = nil, nil
	return s.runs.merge(emit)
}

// Close removes the temporary file.
func (s *Sorter) Close() { s.runs.close() }
