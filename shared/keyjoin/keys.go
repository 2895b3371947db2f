package keyjoin

import (
	"iter"

	"github.com/zeebo/xxh3"
)

// hashedAtOnce keys have their slots fetched together, so that the cache misses overlap.
const hashedAtOnce = 64

// Keys are the keys of consecutive rows, end to end.
type Keys struct {
	Data []byte
	// Bounds has where each starts, and then where the last ends.
	Bounds []int
}

func (k Keys) at(i int) []byte { return k.Data[k.Bounds[i]:k.Bounds[i+1]] }

// hashed yields the number and hash of each key.
func (j *Join) hashed(keys Keys) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		var buffer [hashedAtOnce]uint64
		for first, n := 0, len(keys.Bounds)-1; first < n; first += hashedAtOnce {
			hashes := buffer[:min(n-first, hashedAtOnce)]
			for i := range hashes {
				hashes[i] = xxh3.Hash(keys.at(first + i))
			}
			j.table.touch(hashes)
			for i, hash := range hashes {
				if !yield(first+i, hash) {
					return
				}
			}
		}
	}
}

// DeleteAll is Delete for each of keys, and is faster.
func (j *Join) DeleteAll(keys Keys, sequence int64) error {
	for i, hash := range j.hashed(keys) {
		if err := j.delete(hash, keys.at(i), sequence); err != nil {
			return err
		}
	}
	return nil
}

// Rows is Row for the rows from a position on, and is faster.
func (j *Join) Rows(keys Keys, file int, first int64) error {
	for i, hash := range j.hashed(keys) {
		if j.spill == nil && !j.table.mayHave(hash) {
			continue
		}
		if err := j.row(hash, keys.at(i), file, first+int64(i)); err != nil {
			return err
		}
	}
	return nil
}
