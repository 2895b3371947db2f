package column

import "github.com/parquet-go/bitpack/unsafecast"

// gather sets dst to the dictionary's values at these indexes, which are in range.
func gather(dst *Values, width int, dictionary Values, indexes []int32) {
	dst.reset()
	dst.Data = sized(dst.Data, len(indexes)*width)
	switch width {
	case 0:
		gatherArrays(dst, dictionary, indexes)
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
	offsets := sized(dst.Offsets, len(indexes)+1)
	from := dictionary.Offsets
	end := uint32(0)
	offsets[0] = 0
	for i, index := range indexes {
		end += from[index+1] - from[index]
		offsets[i+1] = end
	}
	data := sized(dst.Data, int(end)+move)
	source := dictionary.Data
	for i, index := range indexes {
		copyShort(data[offsets[i]:], source[from[index]:from[index+1]])
	}
	dst.Data, dst.Offsets = data[:end], offsets
}

func gatherFixed[T any](dst, dictionary []byte, indexes []int32) {
	out, values := unsafecast.Slice[T](dst), unsafecast.Slice[T](dictionary)
	for i, index := range indexes {
		out[i] = values[index]
	}
}
