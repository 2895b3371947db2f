package column

import "math"

// This file is a Writer's use of its dictionary. A chunk's pages go by it until it is full, and are plain from then on.

func (w *Writer) usesDictionary() bool { return !w.dictionaryUseless && !w.dictionaryFull }

// index adds the indexes of values to the open page. If the dictionary has no room for them, the page becomes plain.
func (w *Writer) index(values Values, codes Codes) (fits bool) {
	s := workspaces.Get().(*workspace)
	defer workspaces.Put(s)
	before := len(w.indexes)
	n := values.Len(w.t.Width)
	w.indexes = withRoom(w.indexes, n)[:before+n]
	if codes.dictionary == 0 {
		fits = w.dictionary.encode(&s.lookup, w.indexes[before:], values)
	} else {
		fits = w.remap.encode(s, &w.dictionary, w.indexes[before:], values, codes)
	}
	if !fits {
		w.indexes = w.indexes[:before]
		w.abandonDictionary()
	}
	return fits
}

// abandonDictionary gives the open page its values back, and leaves in the dictionary only those of earlier pages.
func (w *Writer) abandonDictionary() {
	gather(&w.page.Values, w.t.Width, w.dictionary.values, w.indexes)
	w.indexes = nil
	w.remap = remap{}
	w.dictionary.close()
	w.dictionaryFull = true
}

// judgeDictionary decides, by a chunk's first page, whether values repeat enough to be worth a dictionary.
func (w *Writer) judgeDictionary() {
	if len(w.indexes) > 0 && w.dictionary.settled == 0 {
		valueBytes := w.pageBytes / len(w.indexes)
		valuesInMemory := w.options.DictionaryMemory / (valueBytes + entryBytes)
		limit := min(w.options.DictionaryBytes, valuesInMemory*valueBytes)
		pages := float64(w.options.ChunkRows) / float64(max(w.pageRows, 1))
		if w.dictionary.values.plainSize() > firstPageLimit(w.pageBytes, pages, limit) {
			w.abandonDictionary()
		}
	}
	firstPage := len(w.chunk.pages) == 0
	if w.dictionaryFull && firstPage && w.pageRows == w.options.PageRows {
		w.dictionaryUseless = true
	}
}

// firstPageLimit is how large the dictionary may be after the first of so many pages. It should end up under its limit and
// under half of the chunk's values. Of a set of some size, n bytes of values that are drawn evenly show 1-exp(-n/size).
func firstPageLimit(pageBytes int, pages float64, limit int) int {
	const showsHalf = 0.63 // the size, as a share of n, at which half of n is distinct
	size := min(float64(limit), float64(pageBytes)*max(pages, 1)*showsHalf)
	shown := -size * math.Expm1(-float64(pageBytes)/size)
	return min(limit, max(pageBytes/2, int(shown)))
}

// indexedValues returns the open page's values, for its statistics and the bloom filter. Byte arrays come only once each.
func (w *Writer) indexedValues(s *workspace) Values {
	indexes := w.indexes
	if !w.t.isNumber() {
		s.seen = sized(s.seen, int(w.dictionary.count))
		clear(s.seen)
		s.chosen = distinct(s.chosen, indexes, s.seen)
		indexes = s.chosen
	}
	gather(&s.values, w.t.Width, w.dictionary.values, indexes)
	return s.values
}

// distinct returns, in dst, each of the indexes once. seen has a cleared flag for each that there can be.
func distinct(dst, indexes []int32, seen []bool) []int32 {
	for _, index := range indexes {
		seen[index] = true
	}
	dst = sized(dst, min(len(indexes), len(seen))+1)
	n := 0
	for index, occurs := range seen {
		dst[n] = int32(index)
		n += oneIf(occurs)
	}
	return dst[:n]
}

// oneIf lets a loop write every item and advance past only some, where a branch would be mispredicted.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
