package rowdeletes

import (
	"encoding/binary"
	"math"

	"sinter/shared/merge/column"
)

// eachKey encodes each row of a batch, so that two keys are equal exactly if
// their bytes are. Null equals null and NaN equals NaN, and as in Java -0.0 is not 0.0.
func eachKey(types []column.Type, batch []column.Vector, use func(row int, key []byte) error) error {
	var key []byte
	next := make([]int, len(batch))
	for row := range batch[0].Entries {
		key = key[:0]
		for i := range batch {
			t := &types[i]
			v := &batch[i]
			if t.MaxDef > 0 {
				key = append(key, v.Def[row])
				if v.Def[row] < t.MaxDef {
					continue
				}
			}
			value := v.Values.At(t.Width, next[i])
			next[i]++
			switch {
			case t.Width == 0:
				key = binary.AppendUvarint(key, uint64(len(value)))
			case t.IsFloat() && isNaN(value):
				value = oneNaN[:t.Width]
			}
			key = append(key, value...)
		}
		if err := use(row, key); err != nil {
			return err
		}
	}
	return nil
}

var oneNaN = binary.LittleEndian.AppendUint64(nil, math.MaxUint64)

func isNaN(value []byte) bool {
	if len(value) == 4 {
		return math.IsNaN(float64(math.Float32frombits(binary.LittleEndian.Uint32(value))))
	}
	return math.IsNaN(math.Float64frombits(binary.LittleEndian.Uint64(value)))
}
