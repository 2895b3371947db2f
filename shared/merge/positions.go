package merge

import (
	"encoding/json"
	"errors"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// Positions are row numbers, from 0, by the path of their file.
type Positions map[string]*roaring64.Bitmap

// Of returns the positions of a file, to add to.
func (p Positions) Of(path string) *roaring64.Bitmap {
	if p[path] == nil {
		p[path] = roaring64.New()
	}
	return p[path]
}

// Count returns how many positions a file has.
func (p Positions) Count(path string) int64 {
	if p[path] == nil {
		return 0
	}
	return int64(p[path].GetCardinality())
}

// MarshalJSON stores each bitmap in Roaring's portable form.
func (p Positions) MarshalJSON() (_ []byte, err error) {
	stored := map[string][]byte{}
	for path, rows := range p {
		stored[path], err = rows.MarshalBinary()
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON undoes MarshalJSON.
func (p *Positions) UnmarshalJSON(data []byte) error {
	var stored map[string][]byte
	err := json.Unmarshal(data, &stored)
	*p = Positions{}
	for path, bits := range stored {
		err = errors.Join(err, p.Of(path).UnmarshalBinary(bits))
	}
	return err
}

// within counts the positions that name one of a file's rows. As in engines, one beyond them deletes nothing.
func (p Positions) within(input Input) int64 { return p.between(input.Path, 0, max(input.Rows, 0)) }

// between counts a file's positions in a half-open range.
func (p Positions) between(path string, from, to int64) int64 {
	below := func(n int64) int64 {
		if n == 0 || p[path] == nil {
			return 0
		}
		return int64(p[path].Rank(uint64(n - 1)))
	}
	return below(to) - below(from)
}

// mask flags the positions among some rows, and counts them. It returns nil if there are none.
func (p Positions) mask(path string, first, rows int64) (flags []bool, count int64) {
	if p[path] == nil {
		return nil, 0
	}
	it := p[path].Iterator()
	it.AdvanceIfNeeded(uint64(first))
	for it.HasNext() && it.PeekNext() < uint64(first+rows) {
		if flags == nil {
			flags = make([]bool, rows)
		}
		flags[it.Next()-uint64(first)] = true
		count++
	}
	return flags, count
}
