package manifests

import (
	"errors"
	"slices"
)

// framing is how a manifest stores partition values of the type fixed. Iceberg's Java
// library (seen in 1.12) puts a length before each, although its header declares an Avro fixed.
type framing int

const (
	asDeclared framing = iota
	withLength
)

var (
	errFraming = errors.New("its partition values of the type fixed can be read in two ways, and the row counts of its manifest list do not tell which is right")

	framingProjection = entryProjection(basicFields)
)

// framingOf tries both framings on a manifest that has such values. Where both fit, the
// count of its rows decides. A manifest that neither fits is left for its reader to refuse.
func framingOf(data []byte, rows int64) (_ framing, certain bool) {
	if !hasFixedPartition(data) {
		return asDeclared, true
	}
	declaredRows, declaredFits := try(data, asDeclared)
	lengthRows, lengthFits := try(data, withLength)
	switch {
	case !lengthFits:
		return asDeclared, true
	case !declaredFits:
		return withLength, true
	case lengthRows == rows:
		return withLength, declaredRows != rows
	}
	return asDeclared, declaredRows == rows
}

func hasFixedPartition(data []byte) bool {
	h, _, err := readHeader(data)
	if err != nil {
		return false
	}
	d, err := framingProjection.dialectOf(writing{schema: string(h.Meta["avro.schema"])})
	return err == nil && slices.ContainsFunc(d.partition, func(p partitionField) bool { return p.fixedSize > 0 })
}

// try reports whether a whole manifest decodes in a framing, and how many rows it then has.
func try(data []byte, fixed framing) (rows int64, fits bool) {
	err := framingProjection.each(data, fixed, func(d *dialect, r *entryRecord) error {
		rows += r.File.Rows
		for _, p := range d.partition {
			if value, set := r.File.Tuple[p.key].([]byte); set && p.fixedSize > 0 && len(value) != p.fixedSize {
				return errFraming
			}
		}
		return nil
	})
	return rows, err == nil
}
