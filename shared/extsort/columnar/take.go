package columnar

import (
	"encoding/binary"

	"sinter/shared/merge/column"
)

const (
	// Rows are copied as ranges if, on average, this many follow each other.
	leastRange = 16
	// A value of up to shortBytes is read as that many, which takes no branch on its length.
	shortBytes = 32
)

// taker copies chosen rows out of a table, a column at a time. It holds buffers.
type taker struct {
	values []ref
	starts []uint32
}

// take appends these rows of column c to dst.
func (k *taker) take(dst *column.Vector, from *table, c int, rows []ref) {
	t, parts := &from.types[c], from.columns[c]
	if t.MaxRep > 0 || inRanges(rows) {
		takeRanges(dst, t, parts, rows)
		return
	}
	dst.Entries += len(rows)
	if t.MaxDef > 0 {
		dst.Def = extend(dst.Def, len(rows), 0)
		levels := dst.Def[len(dst.Def)-len(rows):]
		if from.shapes[c].hasNulls {
			rows = k.takeLevels(levels, t.MaxDef, parts, rows)
		} else {
			fill(levels, t.MaxDef)
		}
	}
	switch length := from.shapes[c].length; {
	case len(rows) == 0:
	case t.Width > 0:
		takeFixed(&dst.Values, t.Width, parts, rows)
	case length > 0:
		takeEven(&dst.Values, length, parts, rows)
	default:
		k.takeArrays(&dst.Values, parts, rows)
	}
}

func (r ref) next() ref { return ref{r.slot, r.row + 1} }

// inRanges reports whether most rows follow the one before.
func inRanges(rows []ref) bool {
	breaks := len(rows) / leastRange
	for i := 1; i < len(rows) && breaks > 0; i++ {
		breaks -= int(oneIf(rows[i] != rows[i-1].next()))
	}
	return breaks > 0
}

func takeRanges(dst *column.Vector, t *column.Type, parts []part, rows []ref) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n] == rows[n-1].next() {
			n++
		}
		first := int(rows[0].row)
		dst.Append(parts[rows[0].slot].between(t, first, first+n))
		rows = rows[n:]
	}
}

// between returns a half-open range of rows, without copying.
func (p *part) between(t *column.Type, from, to int) (v column.Vector) {
	firstEntry, endEntry := from, to
	if p.entryAt != nil {
		firstEntry, endEntry = int(p.entryAt[from]), int(p.entryAt[to])
		v.Rep = p.Rep[firstEntry:endEntry]
	}
	v.Entries = endEntry - firstEntry
	if t.MaxDef > 0 {
		v.Def = p.Def[firstEntry:endEntry]
	}
	first, end := from, to
	if p.valueAt != nil {
		first, end = int(p.valueAt[from]), int(p.valueAt[to])
	}
	switch {
	case t.Width > 0:
		v.Values.Data = p.Values.Data[first*t.Width : end*t.Width]
	case first < end:
		v.Values = column.Values{Data: p.Values.Data, Offsets: p.Values.Offsets[first : end+1]}
	}
	return v
}

// takeLevels sets the levels of the rows of a flat column, and returns where their values are.
func (k *taker) takeLevels(levels []uint8, maxDef uint8, parts []part, rows []ref) []ref {
	k.values = extend(k.values[:0], len(rows), 0)
	values := k.values
	var n uint32
	for i, r := range rows {
		p := &parts[r.slot]
		level := p.Def[r.row]
		if p.valueAt != nil {
			r.row = uint16(p.valueAt[r.row])
		}
		levels[i] = level
		values[n] = r
		n += oneIf(level == maxDef)
	}
	return values[:n]
}

func takeFixed(to *column.Values, width int, parts []part, values []ref) {
	start := len(to.Data)
	to.Data = extend(to.Data, len(values)*width, 0)
	dst := to.Data[start:]
	le := binary.LittleEndian
	switch width {
	case 1:
		for i, r := range values {
			dst[i] = parts[r.slot].Values.Data[r.row]
		}
	case 4:
		for i, r := range values {
			at := 4 * int(r.row)
			le.PutUint32(dst[4*i:4*i+4], le.Uint32(parts[r.slot].Values.Data[at:at+4]))
		}
	case 8:
		for i, r := range values {
			at := 8 * int(r.row)
			le.PutUint64(dst[8*i:8*i+8], le.Uint64(parts[r.slot].Values.Data[at:at+8]))
		}
	default:
		for i, r := range values {
			copy(dst[width*i:], parts[r.slot].Values.At(width, int(r.row)))
		}
	}
}

// extendOffsets returns the places for the ends of n more byte arrays.
func extendOffsets(v *column.Values, n int) []uint32 {
	if len(v.Offsets) == 0 {
		v.Offsets = append(v.Offsets, 0)
	}
	v.Offsets = extend(v.Offsets, n, 0)
	return v.Offsets[len(v.Offsets)-n:]
}

// takeEven copies byte arrays that are all of one length, which saves a cache miss for each one's offset.
func takeEven(dst *column.Values, length int, parts []part, values []ref) {
	at := len(dst.Data)
	ends := extendOffsets(dst, len(values))
	for i := range ends {
		ends[i] = uint32(at + (i+1)*length)
	}
	dst.Data = extend(dst.Data, len(values)*length, shortBytes)
	data := dst.Data
	for _, r := range values {
		copyValue(data, at, parts[r.slot].own, int(r.row)*length, length)
		at += length
	}
}

// copyValue may write as far as shortBytes from at.
func copyValue(dst []byte, at int, source []byte, start, length int) {
	if length > shortBytes || start+shortBytes > cap(source) {
		copy(dst[at:], source[start:start+length])
		return
	}
	// The compiler calls memmove for more than 16 bytes that might overlap.
	to, from := dst[at:at+shortBytes], source[start:start+shortBytes]
	*(*[16]byte)(to) = [16]byte(from)
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
}

// takeArrays finds all values before it copies any, so that their cache misses overlap.
func (k *taker) takeArrays(dst *column.Values, parts []part, values []ref) {
	k.starts = extend(k.starts[:0], len(values), 0)
	ends, starts := extendOffsets(dst, len(values)), k.starts
	at := len(dst.Data)
	end := uint32(at)
	for i, r := range values {
		bounds := parts[r.slot].Values.Offsets[r.row : int(r.row)+2]
		end += bounds[1] - bounds[0]
		starts[i], ends[i] = bounds[0], end
	}
	dst.Data = extend(dst.Data, int(end)-at, shortBytes)
	data := dst.Data
	for i, r := range values {
		length := int(ends[i]) - at
		copyValue(data, at, parts[r.slot].Values.Data, int(starts[i]), length)
		at += length
	}
}
