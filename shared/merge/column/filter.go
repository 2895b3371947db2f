package column

import (
	"bytes"

	"github.com/parquet-go/bitpack/unsafecast"
)

// Filter leaves rows out of a sequence of vectors.
type Filter struct {
	// dead has a flag for each row that has not started yet.
	dead    []bool
	dropped bool
	// untouched is set if the last Apply returned its argument.
	untouched bool
	// indexes are the values that the last Apply kept.
	indexes, codes []int32
	out            Vector
}

// Reset starts on a run of rows, and takes a flag for each.
func (f *Filter) Reset(dead []bool) { f.dead = dead }

// Apply returns the entries of v that belong to live rows. They are valid until the next call, and
// no longer than v is.
func (f *Filter) Apply(t Type, v Vector) Vector {
	f.untouched = t.MaxRep == 0 && v.Entries > 0 && bytes.IndexByte(unsafecast.Slice[uint8](f.dead[:v.Entries]), 1) < 0
	if f.untouched {
		f.dead = f.dead[v.Entries:]
		return v
	}
	if t.MaxRep == 0 {
		return f.applyFlat(t, v)
	}
	f.out.Reset()
	f.indexes = f.indexes[:0]
	var value int32
	for i := range v.Entries {
		if v.Rep[i] == 0 {
			f.dropped, f.dead = f.dead[0], f.dead[1:]
		}
		defined := v.Def[i] == t.MaxDef
		if !f.dropped {
			f.out.Entries++
			f.out.Def = append(f.out.Def, v.Def[i])
			f.out.Rep = append(f.out.Rep, v.Rep[i])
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

// applyFlat writes every entry and advances only past the live ones, which needs no branch.
func (f *Filter) applyFlat(t Type, v Vector) Vector {
	dead := unsafecast.Slice[uint8](f.dead[:v.Entries])
	f.dead = f.dead[v.Entries:]
	f.indexes = sized(f.indexes, v.Entries)
	f.out.Def = sized(f.out.Def, len(v.Def))
	indexes, levels := f.indexes, f.out.Def
	var entries, values int
	if v.Values.Len(t.Width) == v.Entries {
		for i, gone := range dead {
			indexes[values] = int32(i)
			values += int(gone ^ 1)
		}
		entries = values
		copy(levels, v.Def)
	} else {
		var value int32
		for i, gone := range dead {
			var defined uint8
			if v.Def[i] == t.MaxDef {
				defined = 1
			}
			levels[entries] = v.Def[i]
			indexes[values] = value
			entries += int(gone ^ 1)
			values += int(defined &^ gone)
			value += int32(defined)
		}
	}
	f.out.Entries = entries
	f.out.Def = levels[:min(entries, len(levels))]
	f.out.Rep = nil
	f.indexes = indexes[:values]
	gather(&f.out.Values, t.Width, v.Values, f.indexes)
	return f.out
}

// Codes takes the codes of the last Apply's argument, and returns those of its result.
func (f *Filter) Codes(c Codes) Codes {
	if f.untouched {
		return c
	}
	c.page.body = nil
	if c.dictionary != 0 {
		f.codes = sized(f.codes, len(f.indexes))
		lookUp(f.codes, c.indexes, f.indexes)
		c.indexes = f.codes
	}
	return c
}
