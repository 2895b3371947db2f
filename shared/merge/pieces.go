package merge

import (
	"context"
	"slices"

	"sinter/shared/objects"
)

// pieces are consecutive bytes of a file that is being written. As a store, they can only be read by range.
type pieces struct {
	objects.Store
	spans []span
}

func newPieces(offset int64, data ...[]byte) *pieces {
	p := &pieces{spans: make([]span, len(data))}
	for i, piece := range data {
		p.spans[i] = span{offset, piece}
		offset += int64(len(piece))
	}
	return p
}

// from returns the spans from the one that holds an offset.
func (p *pieces) from(offset int64) []span {
	i, _ := slices.BinarySearchFunc(p.spans, offset, func(s span, offset int64) int {
		if s.end() <= offset {
			return -1
		}
		return 1
	})
	return p.spans[i:]
}

// fetch is a column.Fetch. It copies only what lies in several pieces.
func (p *pieces) fetch(offset, need, limit int64) ([]byte, error) {
	if spans := p.from(offset); len(spans) > 0 {
		if data, ok := spans[0].slice(offset, need, limit); ok {
			return data, nil
		}
	}
	data := make([]byte, need)
	return data, p.read(offset, data)
}

// ReadAt implements objects.Store.
func (p *pieces) ReadAt(_ context.Context, _ string, offset int64, into []byte) error {
	return p.read(offset, into)
}

func (p *pieces) read(offset int64, into []byte) error {
	for _, s := range p.from(offset) {
		data, ok := s.slice(offset, 0, int64(len(into)))
		if !ok {
			break
		}
		into = into[copy(into, data):]
		offset += int64(len(data))
	}
	if len(into) > 0 {
		return objects.ErrTooShort
	}
	return nil
}
