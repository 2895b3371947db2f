package format

import (
	"cmp"
	"encoding/binary"
)

// Measure gives an entry the counts and bounds of its rows.
func (e *Entry) Measure(fields []Field, rows []Values) {
	e.Rows = int64(len(rows))
	e.Counts = map[int]int64{}
	e.Nulls = map[int]int64{}
	e.Lower = map[int][]byte{}
	e.Upper = map[int][]byte{}
	for _, field := range fields {
		values := make([]any, len(rows))
		for i, row := range rows {
			values[i] = row[field.ID]
		}
		lower, upper, nulls := measure(field, values)
		e.Counts[field.ID], e.Nulls[field.ID] = e.Rows, nulls
		if lower != nil {
			e.Lower[field.ID], e.Upper[field.ID] = lower, upper
		}
	}
}

func measure(field Field, values []any) (lower, upper []byte, nulls int64) {
	for _, value := range values {
		if value == nil {
			nulls++
			continue
		}
		if lower == nil || Compare(value, lower) < 0 {
			lower = bound(field, value)
		}
		if upper == nil || Compare(value, upper) > 0 {
			upper = bound(field, value)
		}
	}
	return lower, upper, nulls
}

func bound(field Field, value any) []byte {
	switch field.Type {
	case "string":
		return append([]byte{}, value.(string)...)
	case "long":
		return binary.LittleEndian.AppendUint64(nil, uint64(value.(int64)))
	}
	return binary.LittleEndian.AppendUint32(nil, uint32(value.(int64)))
}

// Compare orders a value that is not null against a bound.
func Compare(value any, bound []byte) int {
	if text, isText := value.(string); isText {
		return cmp.Compare(text, string(bound))
	}
	if len(bound) == 4 {
		return cmp.Compare(value.(int64), int64(int32(binary.LittleEndian.Uint32(bound))))
	}
	return cmp.Compare(value.(int64), int64(binary.LittleEndian.Uint64(bound)))
}
