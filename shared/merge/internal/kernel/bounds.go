package kernel

import "math"

// Bounds32 returns the least and the greatest of some values, of which there is at least one.
// With float, they are the bits of floats, ordered from -NaN over -0.0 and 0.0 to NaN.
func Bounds32(values []int32, float bool) (low, high int32) {
	var flip int32
	if float {
		flip = math.MaxInt32
	}
	var lanes [16]int32
	done := len(values) &^ 7
	if !accelerated || done == 0 {
		return bounds(nil, values, flip)
	}
	bounds32Vectors(values[:done], flip, &lanes)
	return bounds(lanes[:], values[done:], flip)
}

// Bounds64 is Bounds32 for longs and doubles.
func Bounds64(values []int64, float bool) (low, high int64) {
	var flip int64
	if float {
		flip = math.MaxInt64
	}
	var lanes [16]int64
	done := len(values) &^ 7
	if !accelerated || done == 0 {
		return bounds(nil, values, flip)
	}
	bounds64Vectors(values[:done], flip, &lanes)
	return bounds(lanes[:], values[done:], flip)
}

// ordered turns a float's bits into an integer of the same order, and back.
func ordered[T int32 | int64](value, flip T) T { return value ^ T(int64(value)>>63)&flip }

// bounds takes some candidates that are ordered already, and some that are not.
func bounds[T int32 | int64](keys, values []T, flip T) (low, high T) {
	if len(keys) > 0 {
		low = keys[0]
	} else {
		low = ordered(values[0], flip)
	}
	high = low
	for _, key := range keys {
		low, high = min(low, key), max(high, key)
	}
	for _, value := range values {
		key := ordered(value, flip)
		low, high = min(low, key), max(high, key)
	}
	return ordered(low, flip), ordered(high, flip)
}
