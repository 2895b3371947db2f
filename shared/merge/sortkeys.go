package merge

import (
	"sinter/shared/merge/column"
	"sinter/shared/sortkey"
)

// keyMaker makes the keys of batches of rows. It is for one goroutine.
type keyMaker struct {
	encoder *sortkey.Encoder
	// places say which of a batch's columns have the order's fields, and then those of the split, which may be nil.
	places []int
	types  []*column.Type
	split  *splitting
	keys   column.Values
}

// add makes a field the next part of each key. leaves are a batch's columns.
func (k *keyMaker) add(leaves []*node, field int) {
	place := placeOf(leaves, field)
	k.places = append(k.places, place)
	k.types = append(k.types, &leaves[place].t)
}

// make returns keys that are valid until the next call.
func (k *keyMaker) make(columns []column.Vector, rows int) (_ column.Vector, err error) {
	k.keys = column.Values{Data: k.keys.Data[:0], Offsets: append(k.keys.Offsets[:0], 0)}
	if !k.addNumbers(columns, rows) {
		err = k.addEach(columns, rows)
	}
	return column.Vector{Entries: rows, Values: k.keys}, err
}

// addNumbers makes all keys at once, and reports whether it could.
func (k *keyMaker) addNumbers(columns []column.Vector, rows int) bool {
	if k.split != nil || !k.encoder.TakesNumbers() {
		return false
	}
	fields := make([][]byte, len(k.places))
	for i, place := range k.places {
		if columns[place].Values.Len(k.types[i].Width) < rows {
			return false
		}
		fields[i] = columns[place].Values.Data
	}
	k.keys.Data = k.encoder.AppendNumbers(k.keys.Data, rows, fields)
	length := len(k.keys.Data) / rows
	offsets := k.keys.Offsets
	for row := range rows {
		offsets = append(offsets, uint32((row+1)*length))
	}
	k.keys.Offsets = offsets
	return true
}

func (k *keyMaker) addEach(columns []column.Vector, rows int) (err error) {
	cursors := make([]binaryCursor, len(k.places))
	for i, place := range k.places {
		cursors[i] = binaryCursor{t: k.types[i], v: columns[place]}
	}
	values := make([][]byte, len(cursors))
	for range rows {
		for i := range cursors {
			values[i] = cursors[i].next()
		}
		k.keys.Data, err = k.split.appendKey(k.keys.Data, values)
		if err != nil {
			return err
		}
		k.keys.Data, err = k.encoder.Append(k.keys.Data, values)
		if err != nil {
			return err
		}
		k.keys.Offsets = append(k.keys.Offsets, uint32(len(k.keys.Data)))
	}
	return nil
}

// binaryCursor goes through the rows of a column outside lists and maps.
type binaryCursor struct {
	t          *column.Type
	v          column.Vector
	row, value int
	decimal    [8]byte
}

// next returns a value in Iceberg's binary form, or nil for null. It is valid until the next call.
func (c *binaryCursor) next() []byte {
	c.row++
	if c.t.MaxDef > 0 && c.v.Def[c.row-1] < c.t.MaxDef {
		return nil
	}
	value := c.v.Values.At(c.t.Width, c.value)
	c.value++
	switch {
	case value == nil:
		return []byte{}
	case c.t.Decimal:
		return c.t.DecimalBytes(c.decimal[:0], value)
	}
	return value
}
