package columnar

import "github.com/parquet-go/bitpack/unsafecast"

const (
	lineBytes = 64
	// A span of fewer rows than leastWarmed is not worth a look.
	leastWarmed = 16
)

// span is a half-open range of a slot's rows.
type span struct{ slot, from, to int }

// whole returns a span for each slot.
func (t *table) whole() (spans []span) {
	for slot, weights := range t.weights {
		spans = append(spans, span{slot, 0, len(weights)})
	}
	return spans
}

// warm brings some rows of a flat column into the cache. Reading them in order takes far less time than missing each line at random.
func (t *table) warm(c int, spans []span) {
	kind, shape := &t.types[c], t.shapes[c]
	if kind.MaxRep > 0 {
		return
	}
	var touched byte
	for _, s := range spans {
		if s.to-s.from < leastWarmed {
			continue
		}
		p := &t.columns[c][s.slot]
		first, end := s.from, s.to
		if shape.hasNulls {
			touched += touch(p.Def[first:end])
		}
		if p.valueAt != nil {
			touched += touch(unsafecast.Slice[byte](p.valueAt[first:end]))
			first, end = int(p.valueAt[first]), int(p.valueAt[end])
		}
		switch width := max(kind.Width, shape.length); {
		case width > 0:
			touched += touch(p.own[first*width : end*width])
		case first < end:
			touched += touch(unsafecast.Slice[byte](p.Values.Offsets[first:end]))
			touched += touch(p.Values.Data[p.Values.Offsets[first]:p.Values.Offsets[end]])
		}
	}
	t.touched = touched
}

func touch(data []byte) (sum byte) {
	for at := 0; at < len(data); at += lineBytes {
		sum += data[at]
	}
	return sum
}
