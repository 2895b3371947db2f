// Package borrow reads a table's snapshots without the deep copy that iceberg-go makes at each call.
// On a long history, that copy is larger than metadata.json.
package borrow

import (
	"reflect"
	"slices"

	"github.com/apache/iceberg-go/table"
)

// Snapshots returns the same as m.Snapshots. The slice is the caller's, but what the snapshots point to,
// such as their summaries, is shared with the metadata, so nothing may change it.
func Snapshots(m table.Metadata) []table.Snapshot {
	metadata := reflect.Indirect(reflect.ValueOf(m))
	if !listsAll(metadata) {
		return m.Snapshots()
	}
	return slices.Clone(metadata.FieldByName("SnapshotList").Interface().([]table.Snapshot))
}

// listsAll reports whether metadata is iceberg-go's own, with every snapshot decoded.
// Where it has deferred that, its list holds only the targets of refs.
func listsAll(metadata reflect.Value) bool {
	if metadata.Type().PkgPath() != reflect.TypeFor[table.Snapshot]().PkgPath() {
		return false
	}
	deferred := metadata.FieldByName("deferredSnapshots")
	return deferred.IsValid() && deferred.IsZero()
}
