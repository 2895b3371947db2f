package oracle

import (
	"cmp"
	"fmt"
	"slices"

	"sinter/integration/simulation/format"
)

// Order is ascending in some fields, with nulls first.
type Order struct {
	Fields []int
	// Z makes it a z-order. All that is required of one is that no row follows another that is as great in every field, and greater in one.
	Z bool
}

// Judge requires rows to be in the order.
func (o Order) Judge(rows []format.Values) error {
	for i, row := range rows {
		for _, earlier := range rows[:i] {
			if o.precedes(row, earlier) {
				return fmt.Errorf("its rows are not in the order %+v: %v follows %v", o, row, earlier)
			}
		}
	}
	return nil
}

func (o Order) precedes(a, b format.Values) bool {
	signs := make([]int, len(o.Fields))
	for i, field := range o.Fields {
		signs[i] = compareValues(a[field], b[field])
	}
	if o.Z && slices.Contains(signs, 1) {
		return false
	}
	return cmp.Or(signs...) < 0
}

func compareValues(a, b any) int {
	switch {
	case a == b:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	if text, isText := a.(string); isText {
		return cmp.Compare(text, b.(string))
	}
	return cmp.Compare(a.(int64), b.(int64))
}
