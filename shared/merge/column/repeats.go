package column

// Repeats passes over the values that a dictionary has given before.
type Repeats struct {
	dictionary uint64
	seen       []bool
	positions  []int32
	values     Values
}

// Each calls visit for every value, unless its code shows that an earlier call had it.
func (r *Repeats) Each(width int, values Values, codes Codes, visit func([]byte)) {
	if codes.dictionary == 0 {
		for i := range values.Len(width) {
			visit(values.At(width, i))
		}
		return
	}
	for _, i := range r.unseen(codes) {
		visit(values.At(width, int(i)))
	}
}

// fresh returns the values that no earlier call had. There are codes.
func (r *Repeats) fresh(width int, values Values, codes Codes) Values {
	gather(&r.values, width, values, r.unseen(codes))
	return r.values
}

// unseen returns the positions at which an index first occurs.
func (r *Repeats) unseen(codes Codes) []int32 {
	if codes.dictionary != r.dictionary {
		r.dictionary = codes.dictionary
		r.seen = sized(r.seen, codes.size)
		clear(r.seen)
	}
	seen, positions := r.seen, r.positions[:0]
	for i, index := range codes.indexes {
		if !seen[index] {
			seen[index] = true
			positions = append(positions, int32(i))
		}
	}
	r.positions = positions
	return positions
}
