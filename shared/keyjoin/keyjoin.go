// Package keyjoin finds the rows whose keys were deleted, exactly and in fixed memory.
//
// Deleted keys go in a hash table. Once that passes its budget, keys and rows
// are split by hash into a temporary file, and joined a part at a time.
package keyjoin

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// Join takes all deleted keys, and then the rows. Close it.
type Join struct {
	// Budget is the bytes that the hash table may take.
	Budget int
	// Sequences are the data sequence numbers of the files that the rows are in.
	Sequences []int64
	// Hit is called, in any order and perhaps repeatedly, for each row whose key was deleted after its file was written.
	Hit func(file int, position int64)

	table  table
	spill  *spill
	record []byte
}

// Delete adds a deleted key.
func (j *Join) Delete(key []byte, sequence int64) error {
	return j.delete(xxh3.Hash(key), key, sequence)
}

func (j *Join) delete(hash uint64, key []byte, sequence int64) (err error) {
	if j.spill != nil {
		return j.write(deletedKeys, hash, key, sequence)
	}
	j.table.put(hash, key, sequence)
	if j.table.bytes() <= j.Budget {
		return nil
	}
	j.spill, err = newSpill()
	if err != nil {
		return err
	}
	for key, sequence := range j.table.all() {
		if err := j.write(deletedKeys, xxh3.Hash(key), key, sequence); err != nil {
			return err
		}
	}
	j.table = table{}
	return nil
}

// Row looks up a row, now or in Finish.
func (j *Join) Row(key []byte, file int, position int64) error {
	return j.row(xxh3.Hash(key), key, file, position)
}

func (j *Join) row(hash uint64, key []byte, file int, position int64) error {
	if j.spill != nil {
		return j.write(rows, hash, key, int64(file), position)
	}
	j.probe(hash, key, file, position)
	return nil
}

func (j *Join) probe(hash uint64, key []byte, file int, position int64) {
	if sequence, found := j.table.get(hash, key); found && sequence > j.Sequences[file] {
		j.Hit(file, position)
	}
}

func (j *Join) write(s side, hash uint64, key []byte, numbers ...int64) error {
	j.record = append(binary.AppendUvarint(j.record[:0], uint64(len(key))), key...)
	for _, n := range numbers {
		j.record = binary.AppendUvarint(j.record, uint64(n))
	}
	return j.spill.add(s, int(hash>>56), j.record)
}

// Finish joins what was spilled. It asks interrupted between parts.
func (j *Join) Finish(interrupted func() error) error {
	if j.spill == nil {
		return nil
	}
	for part := range parts {
		if err := interrupted(); err != nil {
			return err
		}
		if err := j.joinPart(part); err != nil {
			return err
		}
	}
	return nil
}

func (j *Join) joinPart(part int) error {
	err := j.spill.each(deletedKeys, part, func(b *block) error {
		key := b.key()
		j.table.put(xxh3.Hash(key), key, b.number())
		if j.table.bytes() > j.Budget {
			return j.drain(part) // a part that is still too large takes several passes over its rows
		}
		return nil
	})
	if err != nil {
		return err
	}
	return j.drain(part)
}

// drain looks up all rows of a part, and empties the table.
func (j *Join) drain(part int) error {
	if j.table.count == 0 {
		return nil
	}
	defer j.table.clear(j.Budget)
	return j.spill.each(rows, part, func(b *block) error {
		key := b.key()
		file := int(b.number())
		position := b.number()
		j.probe(xxh3.Hash(key), key, file, position)
		return nil
	})
}

// Spilled reports whether the keys went to disk.
func (j *Join) Spilled() bool { return j.spill != nil }

// Close removes the temporary file.
func (j *Join) Close() {
	if j.spill != nil {
		j.spill.close()
	}
}
