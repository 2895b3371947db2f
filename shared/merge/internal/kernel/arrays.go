package kernel

import (
	"encoding/binary"
	"slices"
)

// Slack is how far the vector loops copy past the end of a byte array. A buffer with that much spare capacity is the fastest.
const Slack = 64

// lengthBytes come before each byte array in the PLAIN encoding.
const lengthBytes = 4

// Gather returns, in buffer, the byte arrays of src at these indexes. Array i of src is from bounds[i] to bounds[i+1].
// It fills offsets, which is one longer than indexes, likewise.
func Gather(buffer []byte, offsets []uint32, src []byte, bounds []uint32, indexes []int32) []byte {
	data := buffer[:0]
	offsets = offsets[:len(indexes)+1]
	offsets[0] = 0
	for i := 0; i < len(indexes); i++ {
		if accelerated {
			i += gatherVectors(data[:cap(data)], offsets[i:], src[:cap(src)], bounds, indexes[i:])
			data = data[:offsets[i]]
			if i == len(indexes) {
				break
			}
		}
		value := src[bounds[indexes[i]]:bounds[indexes[i]+1]]
		if cap(data)-len(data) < len(value)+Slack {
			data = slices.Grow(data, arrayBytes(bounds, indexes[i:])+Slack)
		}
		data = append(data, value...)
		offsets[i+1] = uint32(len(data))
	}
	return data
}

func arrayBytes(bounds []uint32, indexes []int32) (total int) {
	for _, index := range indexes {
		total += int(bounds[index+1] - bounds[index])
	}
	return total
}

// StripLengths moves PLAIN byte arrays together, in place, and fills offsets with their bounds.
// It reports whether data has one array fewer than there are offsets.
func StripLengths(data []byte, offsets []uint32) bool {
	offsets[0] = 0
	n := len(offsets) - 1
	for i := 0; i < n; i++ {
		// Before this, what is copied past an array would overwrite the next.
		if accelerated && i == Slack/lengthBytes {
			i += stripVectors(data, offsets[i:], i*lengthBytes)
			if i == n {
				break
			}
		}
		at := int(offsets[i])
		src := data[at+i*lengthBytes:]
		if len(src) < lengthBytes {
			return false
		}
		length := int(binary.LittleEndian.Uint32(src))
		if length > len(src)-lengthBytes {
			return false
		}
		copy(data[at:], src[lengthBytes:][:length])
		offsets[i+1] = uint32(at + length)
	}
	return true
}

// AppendPlain appends the byte arrays of src, each behind its length.
func AppendPlain(dst, src []byte, bounds []uint32) []byte {
	if len(bounds) < 2 {
		return dst
	}
	plainBytes := func(arrays int) int { return int(bounds[arrays]-bounds[0]) + arrays*lengthBytes }
	n := len(bounds) - 1
	dst = slices.Grow(dst, plainBytes(n)+Slack)
	done := 0
	if accelerated {
		done = prefixVectors(dst[len(dst):cap(dst)], src[:cap(src)], bounds)
		dst = dst[:len(dst)+plainBytes(done)]
	}
	for i := done; i < n; i++ {
		dst = binary.LittleEndian.AppendUint32(dst, bounds[i+1]-bounds[i])
		dst = append(dst, src[bounds[i]:bounds[i+1]]...)
	}
	return dst
}
