package catalog

import (
	"reflect"
	"sync"

	"github.com/apache/iceberg-go/table"
)

// Derived keeps what was computed from one parsed metadata file, for all loads that share it.
// iceberg-go copies every snapshot's summary whenever it is asked for the snapshots.
type Derived struct {
	from   table.Metadata
	mu     sync.Mutex
	byType map[reflect.Type]any
}

// NewDerived returns an empty store for one metadata.
func NewDerived(from table.Metadata) *Derived {
	return &Derived{from: from, byType: map[reflect.Type]any{}}
}

// Derive returns compute's result for the table's metadata. The result is shared, so nothing may change it.
// Its type is its key, so each compute needs a type of its own.
func Derive[T any](t *Table, compute func(table.Metadata) T) T {
	d := t.Derived
	if d == nil || d.from != t.Metadata {
		return compute(t.Metadata)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	result, known := d.byType[reflect.TypeFor[T]()].(T)
	if !known {
		result = compute(t.Metadata)
		d.byType[reflect.TypeFor[T]()] = result
	}
	return result
}
