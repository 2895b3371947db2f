package names

import (
	"fmt"
	"strings"
)

// AvroSafe escapes a column name the way Iceberg's writers do in manifests and
// Parquet schemas. Readers match by field id, but some reject other characters.
func AvroSafe(name string) string {
	var b strings.Builder
	for i, r := range name {
		digit := r >= '0' && r <= '9'
		lower := r >= 'a' && r <= 'z'
		upper := r >= 'A' && r <= 'Z'
		switch {
		case r == '_', lower, upper, digit && i > 0:
			b.WriteRune(r)
		case digit:
			b.WriteString("_" + string(r))
		default:
			fmt.Fprintf(&b, "_x%X", r)
		}
	}
	return b.String()
}
