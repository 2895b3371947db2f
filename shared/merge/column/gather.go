package column

import (
	"github.com/parquet-go/bitpack/unsafecast"

	"sinter/shared/merge/internal/kernel"
)

// gather sets dst to the dictionary's values at these indexes, which are in range.
func gather(dst *Values, width int, dictionary Values, indexes []int32) {
	dst.reset()
	dst.Data = sized(dst.Data, len(indexes)*width)
	switch width {
	case 0:
		gatherArrays(dst, dictionary, indexes)
	case 1:
		lookUp(dst.Data, dictionary.Data, indexes)
	case 4:
		gatherFixed[uint32](dst.Data, dictionary.Data, indexes)
	case 8:
		gatherFixed[uint64](dst.Data, dictionary.Data, indexes)
	default:
		data := sized(dst.Data, len(dst.Data)+move)
		for i, index := range indexes {
			copyShort(data[i*width:], dictionary.Data[int(index)*width:][:width])
		}
		dst.Data = data[:len(dst.Data)]
	}
}

func gatherArrays(dst *Values, dictionary Values, indexes []int32) {
	if len(indexes) == 0 {
		return
	}
	dst.Offsets = sized(dst.Offsets, len(indexes)+1)
	dst.Data = kernel.Gather(dst.Data, dst.Offsets, dictionary.Data, dictionary.Offsets, indexes)
}

func gatherFixed[T any](dst, dictionary []byte, indexes []int32) {
	lookUp(unsafecast.Slice[T](dst), unsafecast.Slice[T](dictionary), indexes)
}

// lookUp sets each of dst to the value at its index. Four at a time take half as long as one.
func lookUp[T any](dst, values []T, indexes []int32) {
	for len(indexes) >= 4 && len(dst) >= 4 {
		dst[0] = values[uint32(indexes[0])]
		dst[1] = values[uint32(indexes[1])]
		dst[2] = values[uint32(indexes[2])]
		dst[3] = values[uint32(indexes[3])]
		dst, indexes = dst[4:], indexes[4:]
	}
	for i, index := range indexes {
		dst[i] = values[index]
	}
}
