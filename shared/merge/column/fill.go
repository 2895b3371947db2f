package column

import "encoding/binary"

// Filler makes the entries of a column that a file lacks, from the levels of another in the same struct.
type Filler struct {
	To Type
	// Levels maps definition levels down to the struct; the last says that it is there. MaxRep is the struct's.
	Levels []uint8
	MaxRep uint8
	// Value is nil for null.
	Value []byte
}

// Apply returns an entry, in scratch, for each time that the struct or a null in its place occurs in sibling.
func (f Filler) Apply(sibling Vector, scratch *Vector) (Vector, error) {
	scratch.Reset()
	present := uint8(len(f.Levels) - 1)
	for i := range sibling.Entries {
		var def, rep uint8
		if len(sibling.Def) > 0 {
			def = min(sibling.Def[i], present)
		}
		if len(sibling.Rep) > 0 {
			rep = sibling.Rep[i]
		}
		level := f.Levels[def]
		switch {
		case rep > f.MaxRep:
			continue
		case level == Forbidden:
			return Vector{}, errRequired
		case def == present && f.Value != nil:
			level = f.To.MaxDef
			scratch.Values.Add(f.To.Width, f.Value)
		}
		scratch.Entries++
		if f.To.MaxDef > 0 {
			scratch.Def = append(scratch.Def, level)
		}
		if f.To.MaxRep > 0 {
			scratch.Rep = append(scratch.Rep, rep)
		}
	}
	return *scratch, nil
}

// Blank passes this many rows, without levels or values, to emit. They are the sibling of a top-level column.
func Blank(rows int64, emit func(Vector) error) error {
	for ; rows > 0; rows -= vectorEntries {
		if err := emit(Vector{Entries: int(min(rows, vectorEntries))}); err != nil {
			return err
		}
	}
	return nil
}

// Inherit returns, in scratch, a flat optional column of longs with each null at entry i replaced by first+i*step.
func Inherit(v Vector, first, step int64, scratch *Vector) Vector {
	scratch.Reset()
	scratch.Entries = v.Entries
	scratch.Def = sized(scratch.Def, v.Entries)
	fill(scratch.Def, 1)
	stored := v.Values.Data
	for i, level := range v.Def {
		if level == 0 {
			scratch.Values.Data = binary.LittleEndian.AppendUint64(scratch.Values.Data, uint64(first+int64(i)*step))
		} else {
			scratch.Values.Data = append(scratch.Values.Data, stored[:8]...)
			stored = stored[8:]
		}
	}
	return *scratch
}
