package manifests

import (
	"bytes"
	"errors"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/manifests/avroblock"
)

// framing is how a manifest stores partition values of the type fixed. Iceberg's Java
// library (seen in 1.12) puts a length before each, although its header declares an Avro fixed.
type framing int

const (
	asDeclared framing = iota
	withLength
)

var (
	errFraming = errors.New("its partition values of the type fixed can be read in two ways, and the row counts and bounds in its manifest list do not tell which is right")

	framingProjection = entryProjection(basicFields)
)

// framingOf tries both framings on a manifest that has such values. Where both fit, the count of its rows
// decides, and then the bounds of its partitions. A manifest that neither fits is left for its reader to refuse.
func framingOf(data []byte, rows int64, summaries []iceberg.FieldSummary) (_ framing, certain bool) {
	if !hasFixedPartition(data) {
		return asDeclared, true
	}
	declared := try(data, asDeclared, summaries)
	if declared.fits && declared.values == 0 { // all are null, which reads the same in both
		return asDeclared, true
	}
	prefixed := try(data, withLength, summaries)
	switch {
	case !prefixed.fits:
		return asDeclared, true
	case !declared.fits:
		return withLength, true
	case (declared.rows == rows) != (prefixed.rows == rows):
		return chosen(prefixed.rows == rows), true
	case declared.rows == rows && declared.hasBound != prefixed.hasBound:
		return chosen(prefixed.hasBound), true
	default:
		return chosen(prefixed.hasBound), false
	}
}

func chosen(prefixed bool) framing {
	if prefixed {
		return withLength
	}
	return asDeclared
}

func hasFixedPartition(data []byte) bool {
	h, _, err := avroblock.ReadHeader(data)
	if err != nil {
		return false
	}
	d, err := framingProjection.dialectOf(writing{schema: string(h.Meta["avro.schema"])})
	return err == nil && slices.ContainsFunc(d.partition, func(p partitionField) bool { return p.fixedSize > 0 })
}

// reading is what a manifest holds in one framing.
type reading struct {
	// fits is set if all of it decodes.
	fits bool
	rows int64
	// values counts its partition values of the type fixed that are not null.
	values int
	// hasBound is set if one of those is the lower bound that the manifest list gives its field.
	hasBound bool
}

func try(data []byte, fixed framing, summaries []iceberg.FieldSummary) (found reading) {
	err := framingProjection.each(data, fixed, func(d *dialect, r *entryRecord) error {
		found.rows += r.File.Rows
		for i, p := range d.partition {
			value, set := r.File.Tuple[p.key].([]byte)
			if !set || p.fixedSize == 0 {
				continue
			}
			found.values++
			if len(value) != p.fixedSize {
				return errFraming
			}
			if i < len(summaries) && summaries[i].LowerBound != nil && bytes.Equal(value, *summaries[i].LowerBound) {
				found.hasBound = true
			}
		}
		return nil
	})
	found.fits = err == nil
	return found
}
