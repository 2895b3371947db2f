package column

// move is the room that copyShort needs.
const move = 32

// copyShort copies a short value as one fixed move, which may run past its end.
func copyShort(dst, value []byte) {
	if len(value) <= move && cap(value) >= move {
		// The compiler calls memmove for more than 16 bytes that might overlap.
		to, from := (*[move]byte)(dst), (*[move]byte)(value[:move])
		*(*[16]byte)(to[:]) = [16]byte(from[:])
		*(*[16]byte)(to[16:]) = [16]byte(from[16:])
	} else {
		copy(dst, value)
	}
}

// appendShort may overwrite the spare capacity of dst.
func appendShort(dst, value []byte) []byte {
	n := len(dst)
	if len(value) > move/2 || cap(value) < move/2 || cap(dst)-n < move/2 {
		return append(dst, value...)
	}
	*(*[move / 2]byte)(dst[n:cap(dst)]) = [move / 2]byte(value[:move/2])
	return dst[:n+len(value)]
}
