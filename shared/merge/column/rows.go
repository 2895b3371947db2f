package column

import "encoding/binary"

// endOfRow follows the entries of a repeated column, in place of a repetition level.
const endOfRow = 0xFF

// Cursor takes a vector of whole rows apart.
type Cursor struct {
	Vector
	entry, value int
}

// Reset empties the vector.
func (c *Cursor) Reset() {
	c.Vector.Reset()
	c.entry, c.value = 0, 0
}

// Peek returns the value of the next row of a flat column, or nil for null.
func (c *Cursor) Peek(t *Type) []byte {
	if t.MaxDef > 0 && c.Def[c.entry] < t.MaxDef {
		return nil
	}
	if value := c.Values.At(t.Width, c.value); value != nil {
		return value
	}
	return []byte{}
}

// Next appends the next row's entries to dst, in the form that AddRow reads.
func (c *Cursor) Next(t *Type, dst []byte) []byte {
	for {
		if t.MaxRep > 0 {
			dst = append(dst, c.Rep[c.entry])
		}
		if t.MaxDef > 0 {
			dst = append(dst, c.Def[c.entry])
		}
		if t.MaxDef == 0 || c.Def[c.entry] == t.MaxDef {
			value := c.Values.At(t.Width, c.value)
			c.value++
			if t.Width == 0 {
				dst = binary.AppendUvarint(dst, uint64(len(value)))
			}
			dst = appendShort(dst, value)
		}
		c.entry++
		switch {
		case t.MaxRep == 0:
			return dst
		case c.entry == c.Entries || c.Rep[c.entry] == 0:
			return append(dst, endOfRow)
		}
	}
}

// AddRow appends the row at the start of src, and returns what follows it.
func (v *Vector) AddRow(t *Type, src []byte) []byte {
	for {
		if t.MaxRep > 0 {
			if src[0] == endOfRow {
				return src[1:]
			}
			v.Rep = append(v.Rep, src[0])
			src = src[1:]
		}
		defined := true
		if t.MaxDef > 0 {
			v.Def = append(v.Def, src[0])
			defined = src[0] == t.MaxDef
			src = src[1:]
		}
		if defined {
			length := t.Width
			if length == 0 {
				n, width := binary.Uvarint(src)
				length = int(n)
				src = src[width:]
			}
			v.Values.Add(t.Width, src[:length])
			src = src[length:]
		}
		v.Entries++
		if t.MaxRep == 0 {
			return src
		}
	}
}
