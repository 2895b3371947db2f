package sortkey

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
)

// numberBytes is the part of a key that a number takes.
const numberBytes = 1 + wordBytes

// TakesNumbers reports whether AppendNumbers can make the keys.
func (e *Encoder) TakesNumbers() bool {
	isOther := func(t term) bool { return t.transform != nil || widthOf(t.source) == 0 }
	return !e.z && e.keyBytes == 0 && len(e.terms) > 0 && !slices.ContainsFunc(e.terms, isOther)
}

// widthOf returns the size of a number or a time, and 0 for any other type.
func widthOf(t iceberg.Type) int {
	switch t.(type) {
	case iceberg.Int32Type, iceberg.DateType, iceberg.Float32Type:
		return 4
	case iceberg.Int64Type, iceberg.Float64Type, iceberg.TimeType,
		iceberg.TimestampType, iceberg.TimestampTzType, iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return 8
	}
	return 0
}

// AppendNumbers is Append for many rows without nulls. It takes each field's values end to end. The keys are all of one length.
func (e *Encoder) AppendNumbers(keys []byte, rows int, fields [][]byte) []byte {
	start, length := len(keys), numberBytes*len(e.terms)
	keys = slices.Grow(keys, rows*length)[:start+rows*length]
	e.words = slices.Grow(e.words[:0], rows)[:rows]
	for i := range e.terms {
		t := &e.terms[i]
		t.setWords(e.words, fields[i])
		var flip uint64
		if t.Descending {
			flip = math.MaxUint64
		}
		at := start + numberBytes*i
		for _, word := range e.words {
			part := keys[at : at+numberBytes]
			part[0] = notNull
			binary.BigEndian.PutUint64(part[1:], word^flip)
			at += length
		}
	}
	return keys
}

// setWords is word for each of some numbers.
func (t *term) setWords(words []uint64, values []byte) {
	le := binary.LittleEndian
	switch t.source.(type) {
	case iceberg.Float32Type, iceberg.Float64Type:
		width := widthOf(t.source)
		for i := range words {
			words[i] = t.word(values[width*i:])
		}
	case iceberg.Int32Type, iceberg.DateType:
		for i := range words {
			words[i] = uint64(int32(le.Uint32(values[4*i:]))) ^ signBit
		}
	default:
		for i := range words {
			words[i] = le.Uint64(values[8*i:]) ^ signBit
		}
	}
}
