// Package extsort sorts records by key in fixed memory. What does not fit goes to a temporary file, in sorted runs.
package extsort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"
)

const blockBytes = 1 << 20

// Sorter takes records, and then gives them back once. Close it.
type Sorter struct {
	// Budget is the bytes of records that it holds.
	Budget int

	blocks  [][]byte
	entries []entry
	held    int
	runs    runs
	// balance is the hashes of the records that went in, less those that came out.
	balance uint64
}

// entry locates a record. Most comparisons need only its prefix.
type entry struct {
	prefix        [2]uint64
	block, offset uint32
}

const entryBytes = 24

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
		s.blocks = append(s.blocks, make([]byte, 0, max(size, blockBytes)))
	}
	block, le := &s.blocks[len(s.blocks)-1], binary.LittleEndian
	var prefix [16]byte
	copy(prefix[:], key)
	e := entry{[2]uint64{binary.BigEndian.Uint64(prefix[:]), binary.BigEndian.Uint64(prefix[8:])}, uint32(len(s.blocks) - 1), uint32(len(*block))}
	*block = append(append(le.AppendUint32(le.AppendUint32(*block, uint32(len(key))), uint32(len(row))), key...), row...)
	s.entries, s.held, s.balance = append(s.entries, e), s.held+size+entryBytes, s.balance+xxh3.Hash(s.record(e))
	if s.held < s.Budget {
		return nil
	}
	return s.runs.add(s.drain)
}

func (s *Sorter) record(e entry) record {
	r := record(s.blocks[e.block][e.offset:])
	return r[:r.size()]
}

// drain passes on the held records in order, and forgets them. Records that are in order already cost one pass.
func (s *Sorter) drain(emit func(record) error) error {
	slices.SortFunc(s.entries, func(a, b entry) int {
		if order := cmp.Or(cmp.Compare(a.prefix[0], b.prefix[0]), cmp.Compare(a.prefix[1], b.prefix[1])); order != 0 {
			return order
		}
		return bytes.Compare(s.record(a).key(), s.record(b).key())
	})
	for _, e := range s.entries {
		if err := emit(s.record(e)); err != nil {
			return err
		}
	}
	s.blocks, s.entries, s.held = nil, s.entries[:0], 0
	return nil
}

// Each passes every record to emit, in order. It fails, at the end, unless they are exactly those that were added.
func (s *Sorter) Each(emit func(key, row []byte) error) (err error) {
	pass := func(r record) error {
		s.balance -= xxh3.Hash(r)
		return emit(r.key(), r[headerBytes+len(r.key()):])
	}
	if s.runs.file == nil {
		err = s.drain(pass)
	} else if err = s.runs.add(s.drain); err == nil {
		s.entries = nil
		err = s.runs.merge(pass)
	}
	if err == nil && s.balance != 0 {
		err = errors.New("verification failed: the sorted rows differ from those that were read")
	}
	return err
}

// Close removes the temporary file.
func (s *Sorter) Close() { s.runs.close() }
