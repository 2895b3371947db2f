package rowdeletes

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/keyjoin"
	"sinter/shared/merge/column"
)

// encodeKeys sets keys to those of a batch. Two are equal exactly if their
// bytes are. Null equals null and NaN equals NaN, and as in Java -0.0 is not 0.0.
func encodeKeys(keys *keyjoin.Keys, types []column.Type, batch []column.Vector) {
	data, bounds := keys.Data[:0], append(keys.Bounds[:0], 0)
	next := make([]int, len(batch))
	for row := range batch[0].Entries {
		for i := range batch {
			t := &types[i]
			v := &batch[i]
			if t.MaxDef > 0 {
				data = append(data, v.Def[row])
				if v.Def[row] < t.MaxDef {
					continue
				}
			}
			data = appendValue(data, t, v.Values.At(t.Width, next[i]))
			next[i]++
		}
		bounds = append(bounds, len(data))
	}
	keys.Data, keys.Bounds = data, bounds
}

func appendValue(key []byte, t *column.Type, value []byte) []byte {
	switch {
	case t.Physical == format.Int64: // the usual key, for which a call to copy would take the longest
		return binary.LittleEndian.AppendUint64(key, binary.LittleEndian.Uint64(value))
	case t.Width == 0:
		key = binary.AppendUvarint(key, uint64(len(value)))
	case t.IsFloat() && isNaN(value):
		value = oneNaN[:t.Width]
	}
	return append(key, value...)
}

var oneNaN = binary.LittleEndian.AppendUint64(nil, math.MaxUint64)

func isNaN(value []byte) bool {
	if len(value) == 4 {
		return math.IsNaN(float64(math.Float32frombits(binary.LittleEndian.Uint32(value))))
	}
	return math.IsNaN(math.Float64frombits(binary.LittleEndian.Uint64(value)))
}
