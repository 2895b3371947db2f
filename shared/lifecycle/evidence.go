package lifecycle

import (
	"github.com/apache/iceberg-go"

	"sinter/shared/partition"
)

// Evidence checks the policy's time format against the values in a table's metadata.
type Evidence struct {
	fits   bool
	misfit string
}

// Add looks at a file's bounds and identity partition value.
func (e *Evidence) Add(r Rule, t iceberg.Type, spec *partition.Spec, in partition.Partition, file iceberg.DataFile) {
	if e.fits || r.Layout == "" {
		return
	}
	lower, upper := r.bounds(t, file)
	for _, value := range [][]byte{lower.Binary(t), upper.Binary(t), spec.Constants(in)[r.Field]} {
		switch r.Of(value) {
		case Current, Expired:
			e.fits = true
		case Unparseable:
			e.misfit = max(e.misfit, r.spell(value))
		}
	}
}

// Misfit returns a value that does not parse, if none that was seen does: the format is then probably wrong.
// It is otherwise empty.
func (e *Evidence) Misfit() string {
	if e.fits {
		return ""
	}
	return e.misfit
}
