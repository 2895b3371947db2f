// Package column decodes and encodes the pages of one Parquet column, in
// typed batches. It builds on parquet-go's encodings, not its row API.
package column

import (
	"bytes"

	"github.com/parquet-go/parquet-go/format"
)

// Type is how a leaf column is stored.
type Type struct {
	Physical format.Type
	// Width is the bytes that a value takes in a Vector: 1 for a boolean, 0 for a byte array.
	Width int
	// Decimal orders bytes as a signed number. Text marks UTF-8. Unordered values get no bounds.
	Decimal, Text, Unordered bool
	MaxDef, MaxRep           uint8
	// UUID marks 16 bytes that Iceberg's Java library orders as two signed longs, and other readers as bytes.
	UUID bool
}

// IsFloat reports whether the column can hold NaN.
func (t Type) IsFloat() bool { return t.Physical == format.Float || t.Physical == format.Double }

// isNumber reports whether values are integers or floats of 4 or 8 bytes.
func (t Type) isNumber() bool {
	return t.Physical == format.Int32 || t.Physical == format.Int64 || t.IsFloat()
}

// Vector is a run of decoded entries. It may start or end inside a row.
type Vector struct {
	// Entries counts values and nulls.
	Entries int
	// Def and Rep are empty where the column's maximum level is 0.
	Def, Rep []uint8
	Values   Values
}

// Values are non-null values, end to end, little-endian where they are numbers.
type Values struct {
	Data []byte
	// Offsets bound the byte arrays in Data: one more than there are values,
	// or none. They are unused at a fixed width.
	Offsets []uint32
}

// Len returns the number of values.
func (v Values) Len(width int) int {
	if width > 0 {
		return len(v.Data) / width
	}
	return max(len(v.Offsets)-1, 0)
}

// At returns value i.
func (v Values) At(width, i int) []byte {
	if width > 0 {
		return v.Data[i*width : (i+1)*width]
	}
	return v.Data[v.Offsets[i]:v.Offsets[i+1]]
}

// bytes returns the part of Data that holds the values.
func (v Values) bytes() []byte {
	if len(v.Offsets) == 0 {
		return v.Data
	}
	return v.Data[v.Offsets[0]:v.Offsets[len(v.Offsets)-1]]
}

// plainSize is the size of the values in the PLAIN encoding.
func (v Values) plainSize() int { return len(v.bytes()) + 4*max(len(v.Offsets)-1, 0) }

func (v Values) cut(width, n int) (head, tail Values) {
	if width > 0 || len(v.Offsets) == 0 {
		return Values{Data: v.Data[:n*width]}, Values{Data: v.Data[n*width:]}
	}
	return Values{v.Data, v.Offsets[:n+1]}, Values{v.Data, v.Offsets[n:]}
}

func (v *Values) reset() { v.Data, v.Offsets = v.Data[:0], v.Offsets[:0] }

// push appends one byte array.
func (v *Values) push(value []byte) {
	if len(v.Offsets) == 0 {
		v.Offsets = append(v.Offsets, 0)
	}
	v.Data = appendShort(v.Data, value)
	v.Offsets = append(v.Offsets, uint32(len(v.Data)))
}

// Add appends one value.
func (v *Values) Add(width int, value []byte) {
	if width == 0 {
		v.push(value)
	} else {
		v.Data = appendShort(v.Data, value)
	}
}

// Reset empties v, and keeps its buffers.
func (v *Vector) Reset() {
	v.Entries = 0
	v.Def = v.Def[:0]
	v.Rep = v.Rep[:0]
	v.Values.reset()
}

// Append copies more entries to the end of v.
func (v *Vector) Append(more Vector) {
	v.Entries += more.Entries
	v.Def = append(withRoom(v.Def, len(more.Def)), more.Def...)
	v.Rep = append(withRoom(v.Rep, len(more.Rep)), more.Rep...)
	if offsets := more.Values.Offsets; len(offsets) > 1 {
		if len(v.Values.Offsets) == 0 {
			v.Values.Offsets = append(v.Values.Offsets, 0)
		}
		shift := uint32(len(v.Values.Data)) - offsets[0]
		at := len(v.Values.Offsets)
		v.Values.Offsets = append(withRoom(v.Values.Offsets, len(offsets)), offsets[1:]...)
		for i := range v.Values.Offsets[at:] {
			v.Values.Offsets[at+i] += shift
		}
	}
	v.Values.Data = append(withRoom(v.Values.Data, len(more.Values.bytes())), more.Values.bytes()...)
}

// rows counts the rows that start in v.
func (v Vector) rows() int {
	if len(v.Rep) == 0 {
		return v.Entries
	}
	return bytes.Count(v.Rep, []byte{0})
}

// entriesOf returns how many of the first entries, up to limit, finish the open row and make up the next n rows.
func (v Vector) entriesOf(n, limit int) int {
	if len(v.Rep) == 0 {
		return min(n, limit)
	}
	for i, level := range v.Rep[:limit] {
		if level == 0 {
			if n == 0 {
				return i
			}
			n--
		}
	}
	return limit
}

// entriesWith returns how many of the first entries, up to limit, hold no more than n values.
func (v Vector) entriesWith(t Type, n, limit int) int {
	limit = min(limit, v.Entries)
	if t.MaxDef == 0 || n >= limit {
		return min(n, limit)
	}
	for i, level := range v.Def[:limit] {
		if level == t.MaxDef {
			if n == 0 {
				return i
			}
			n--
		}
	}
	return limit
}

// defined counts the values that the definition levels call for.
func (v Vector) defined(t Type) int {
	if t.MaxDef == 0 {
		return v.Entries
	}
	return bytes.Count(v.Def, []byte{t.MaxDef})
}

// cut splits v after n entries, without copying.
func (v Vector) cut(t Type, n int) (head, tail Vector) {
	head.Entries, tail.Entries = n, v.Entries-n
	if t.MaxDef > 0 {
		head.Def, tail.Def = v.Def[:n], v.Def[n:]
	}
	if t.MaxRep > 0 {
		head.Rep, tail.Rep = v.Rep[:n], v.Rep[n:]
	}
	head.Values, tail.Values = v.Values.cut(t.Width, head.defined(t))
	return head, tail
}

// CutRows splits v after the open row and n more, without copying.
func (v Vector) CutRows(t Type, n int) (head, tail Vector) {
	return v.cut(t, v.entriesOf(n, v.Entries))
}

// Capacity is the bytes of v's buffers.
func (v Vector) Capacity() int { return cap(v.Def) + cap(v.Rep) + v.Values.capacity() }

func (v Values) capacity() int { return cap(v.Data) + 4*cap(v.Offsets) }

// withRoom doubles a full buffer, where append would add a quarter and copy four times as much.
func withRoom[T any](buffer []T, more int) []T {
	if cap(buffer)-len(buffer) >= more {
		return buffer
	}
	// Unlike slices.Grow, this leaves fresh memory untouched until it is used.
	return append(make([]T, 0, len(buffer)+max(more, len(buffer))), buffer...)
}

// mostSlack bounds the room that a buffer gets for its next use.
const mostSlack = 1 << 20

// sized returns a slice of length n that reuses buffer, with undefined contents.
func sized[T any](buffer []T, n int) []T {
	if cap(buffer) < n {
		return make([]T, n, n+min(n/4, mostSlack))
	}
	return buffer[:n]
}
