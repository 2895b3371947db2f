package column

import (
	"cmp"
	"sort"

	"github.com/parquet-go/bitpack/unsafecast"
)

// A Vector from a Reader is small enough to stay in the processor's cache, however much a dictionary expands.
const (
	vectorEntries = 4096
	vectorBytes   = 1 << 20
)

func (r *Reader) vectorLimit() int { return cmp.Or(r.VectorBytes, vectorBytes) }

// take removes up to n rows from the current page. It looks no further than one Vector ahead, however long a row is.
func (r *Reader) take(n int) (v Vector) {
	entries := r.page.entriesOf(n, min(r.page.Entries, vectorEntries))
	entries = r.page.entriesWith(r.t, r.valuesThatFit(entries), entries)
	if !r.indexed {
		v, r.page = r.page.cut(r.t, entries)
		r.codes = Codes{page: r.stored}
		return v
	}
	indexType := r.t
	indexType.Width = 4
	v, r.page = r.page.cut(indexType, entries)
	r.codes = Codes{dictionary: r.serial, size: r.dictionary.Len(r.t.Width), indexes: unsafecast.Slice[int32](v.Values.Data)}
	gather(&r.gathered, r.t.Width, r.dictionary, r.codes.indexes)
	v.Values = r.gathered
	return v
}

// valuesThatFit returns how many of the page's next n values a Vector can take. The last may pass its limit of bytes.
func (r *Reader) valuesThatFit(n int) int {
	limit := r.vectorLimit()
	switch {
	case r.t.Width > 0:
		return limit/r.t.Width + 1
	case !r.indexed:
		offsets := r.page.Values.Offsets
		ahead := offsets[:min(len(offsets), n)]
		return sort.Search(len(ahead), func(i int) bool { return int(ahead[i]-ahead[0]) > limit })
	case r.longestValue*n <= limit:
		return n
	}
	indexes := unsafecast.Slice[int32](r.page.Values.Data)
	for i, index := range indexes[:min(len(indexes), n)] {
		limit -= int(r.dictionary.Offsets[index+1] - r.dictionary.Offsets[index])
		if limit < 0 {
			return i + 1
		}
	}
	return n
}
