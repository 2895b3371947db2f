package columnar

import (
	"math"

	"sinter/shared/buffers"
	"sinter/shared/merge/column"
)

// ref is a row of a table.
type ref struct{ slot, row uint16 }

const (
	mostSlots = math.MaxUint16
	// partBytes is the size of a part.
	partBytes = 176
	// offsetBytes is the size of an element of Offsets, entryAt, valueAt and weights.
	offsetBytes = 4
)

// table holds batches in slots, and can find any of their rows in any column.
type table struct {
	types []column.Type
	// columns have a part for each slot.
	columns [][]part
	shapes  []shape
	// weights are about the bytes of each row, by slot.
	weights [][]uint32
	// memory is what each slot has borrowed.
	memory [][]byte
	// touched keeps the compiler from dropping reads whose only purpose is to fill the cache.
	touched byte
}

// shape is what all parts that a column has had are like.
type shape struct {
	hasNulls bool
	// length is that of every byte array: 0 until there is one, and uneven if they differ or are empty.
	length int
}

const uneven = -1

// add takes in the offsets of more byte arrays.
func (s *shape) add(offsets []uint32) {
	if len(offsets) < 2 || s.length == uneven {
		return
	}
	length := offsets[1] - offsets[0]
	var differing uint32
	for i, end := range offsets[1:] {
		differing |= (end - offsets[i]) ^ length
	}
	asBefore := s.length == 0 || s.length == int(length)
	s.length = uneven
	if differing == 0 && length > 0 && asBefore {
		s.length = int(length)
	}
}

// part is one column of a batch.
type part struct {
	column.Vector
	// entryAt and valueAt say where each row starts, and where the last ends. They are nil if each row has exactly one.
	entryAt, valueAt []uint32
	// own is the part of Data that holds the values.
	own []byte
}

func newTable(types []column.Type) *table {
	return &table{types: types, columns: make([][]part, len(types)), shapes: make([]shape, len(types))}
}

func (t *table) slots() int { return len(t.weights) }

func (t *table) addSlot() (slot int) {
	for c := range t.columns {
		t.columns[c] = append(t.columns[c], part{})
	}
	t.weights = append(t.weights, nil)
	t.memory = append(t.memory, nil)
	return t.slots() - 1
}

// clear gives up all slots.
func (t *table) clear() {
	for _, borrowed := range t.memory {
		buffers.Put(borrowed)
	}
	for c := range t.columns {
		clear(t.columns[c])
		t.columns[c] = t.columns[c][:0]
	}
	clear(t.shapes)
	t.weights, t.memory = nil, nil
}

// indexes returns how many of entryAt and valueAt a column of a batch needs.
func indexes(t *column.Type, v *column.Vector) int {
	switch {
	case t.MaxRep > 0:
		return 2
	case v.Values.Len(t.Width) < v.Entries:
		return 1
	}
	return 0
}

// indexBytes is the memory that refer takes.
func (t *table) indexBytes(b Batch) int {
	arrays := 1
	for c := range b {
		arrays += indexes(&t.types[c], &b[c])
	}
	return arrays * aligned(offsetBytes*(b.Rows()+1))
}

// copyBytes is the memory that add takes.
func (t *table) copyBytes(b Batch) int {
	size := t.indexBytes(b)
	for c := range b {
		v := &b[c]
		size += aligned(len(v.Def)) + aligned(len(v.Rep))
		size += aligned(offsetBytes*len(v.Values.Offsets)) + aligned(len(valueBytes(t.types[c].Width, v.Values)))
	}
	return size
}

// add copies a batch to a new slot.
func (t *table) add(b Batch) {
	slot := t.addSlot()
	t.memory[slot] = buffers.Get(t.copyBytes(b))
	room := arena(t.memory[slot])
	for c := range b {
		from, to := &b[c], &t.columns[c][slot]
		to.Entries = from.Entries
		to.Def = room.clone(from.Def)
		to.Rep = room.clone(from.Rep)
		to.Values.Data = room.clone(valueBytes(t.types[c].Width, from.Values))
		offsets := room.offsets(len(from.Values.Offsets))
		for i, offset := range from.Values.Offsets {
			offsets[i] = offset - from.Values.Offsets[0]
		}
		to.Values.Offsets = offsets
	}
	t.index(slot, b.Rows(), &room)
}

// refer puts a batch in an empty slot, without copying it.
func (t *table) refer(slot int, b Batch) {
	t.memory[slot] = buffers.Get(t.indexBytes(b))
	room := arena(t.memory[slot])
	for c := range b {
		t.columns[c][slot].Vector = b[c]
	}
	t.index(slot, b.Rows(), &room)
}

// release empties a slot.
func (t *table) release(slot int) {
	buffers.Put(t.memory[slot])
	t.memory[slot], t.weights[slot] = nil, nil
	for c := range t.columns {
		t.columns[c][slot] = part{}
	}
}

// index finds where the rows of a slot start, and weighs them.
func (t *table) index(slot, rows int, room *arena) {
	weights := room.offsets(rows)
	clear(weights)
	var alike uint32
	for c := range t.columns {
		kind, p := &t.types[c], &t.columns[c][slot]
		switch indexes(kind, &p.Vector) {
		case 1:
			p.valueAt = room.offsets(rows + 1)
			p.indexFlat(kind.MaxDef)
			t.shapes[c].hasNulls = true
		case 2:
			p.entryAt, p.valueAt = room.offsets(rows+1), room.offsets(rows+1)
			p.indexRepeated(kind.MaxDef)
		}
		p.own = valueBytes(kind.Width, p.Values)
		t.shapes[c].add(p.Values.Offsets)
		alike += p.weigh(kind, t.shapes[c].length, weights)
	}
	for row := range weights {
		weights[row] += alike
	}
	t.weights[slot] = weights
}

func (p *part) indexFlat(maxDef uint8) {
	var values uint32
	valueAt := p.valueAt[:len(p.Def)]
	for row, level := range p.Def {
		valueAt[row] = values
		values += oneIf(level == maxDef)
	}
	p.valueAt[len(p.Def)] = values
}

// indexRepeated notes every entry as the start of the next row, and moves on only if it is.
func (p *part) indexRepeated(maxDef uint8) {
	var row, values uint32
	for entry, level := range p.Def {
		p.entryAt[row], p.valueAt[row] = uint32(entry), values
		row += oneIf(p.Rep[entry] == 0)
		values += oneIf(level == maxDef)
	}
	p.entryAt[row], p.valueAt[row] = uint32(p.Entries), values
}

// weigh adds the bytes in which rows differ to their weights, and returns those that each has. A null counts as a short value.
func (p *part) weigh(t *column.Type, length int, weights []uint32) (alike uint32) {
	entryBytes := uint32(t.Width) + oneIf(t.MaxDef > 0) + oneIf(t.MaxRep > 0) + offsetBytes*oneIf(t.Width == 0)
	offsets := p.Values.Offsets
	switch {
	case t.Width > wordBytes && p.valueAt != nil:
		entryBytes -= uint32(t.Width)
		for row := range weights {
			weights[row] += uint32(t.Width) * (p.valueAt[row+1] - p.valueAt[row])
		}
	case t.Width > 0 || len(offsets) == 0:
	case p.valueAt == nil && length > 0:
		entryBytes += uint32(length)
	case p.valueAt == nil:
		ends := offsets[1:][:len(weights)]
		for row, end := range ends {
			weights[row] += end - offsets[row]
		}
	default:
		for row := range weights {
			weights[row] += offsets[p.valueAt[row+1]] - offsets[p.valueAt[row]]
		}
	}
	if p.entryAt == nil {
		return entryBytes
	}
	for row := range weights {
		weights[row] += entryBytes * (p.entryAt[row+1] - p.entryAt[row])
	}
	return 0
}
