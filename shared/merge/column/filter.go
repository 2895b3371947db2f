package column

// Filter leaves rows out of a sequence of vectors.
type Filter struct {
	// dead has a flag for each row that has not started yet.
	dead    []bool
	dropped bool
	indexes []int32
	out     Vector
}

// Reset starts on a run of rows, and takes a flag for each.
func (f *Filter) Reset(dead []bool) { f.dead = dead }

// Apply returns the entries of v that belong to living rows. They are valid until the next call.
func (f *Filter) Apply(t Type, v Vector) Vector {
	f.out.Reset()
	f.indexes = f.indexes[:0]
	var value int32
	for i := range v.Entries {
		if t.MaxRep == 0 || v.Rep[i] == 0 {
			f.dropped, f.dead = f.dead[0], f.dead[1:]
		}
		defined := t.MaxDef == 0 || v.Def[i] == t.MaxDef
		if !f.dropped {
			f.out.Entries++
			if t.MaxDef > 0 {
				f.out.Def = append(f.out.Def, v.Def[i])
			}
			if t.MaxRep > 0 {
				f.out.Rep = append(f.out.Rep, v.Rep[i])
			}
			if defined {
				f.indexes = append(f.indexes, value)
			}
		}
		if defined {
			value++
		}
	}
	gather(&f.out.Values, t.Width, v.Values, f.indexes)
	return f.out
}
