package metadatajson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
)

// Patch applies to stored the differences between before, which Parse made of it, and after.
// Everything else keeps its bytes, whether iceberg-go knows it or not.
func Patch(stored []byte, before, after table.Metadata) ([]byte, error) {
	root, err := parseRoot(stored)
	if err != nil {
		return nil, err
	}
	p := patch{root: root, before: before, after: after}
	p.scalars()
	if err := errors.Join(p.definitions(), p.history(), p.statistics(), p.namedValues()); err != nil {
		return nil, fmt.Errorf("patch the metadata: %w", err)
	}
	return root.encode(), nil
}

type patch struct {
	root          *object
	before, after table.Metadata
}

func (p patch) scalars() {
	p.number("format-version", int64(p.before.Version()), int64(p.after.Version()))
	p.number("last-updated-ms", p.before.LastUpdatedMillis(), p.after.LastUpdatedMillis())
	p.number("last-column-id", int64(p.before.LastColumnID()), int64(p.after.LastColumnID()))
	if p.before.TableUUID() != p.after.TableUUID() {
		p.root.setText("table-uuid", p.after.TableUUID().String())
	}
	if p.before.Location() != p.after.Location() {
		p.root.setText("location", p.after.Location())
	}
	// These two are also written when an upgrade makes them required.
	if p.after.Version() >= 2 {
		p.root.setNumber("last-sequence-number", p.after.LastSequenceNumber())
	}
	if p.after.Version() >= 3 {
		p.root.setNumber("next-row-id", p.after.NextRowID())
	}
	switch head := p.after.CurrentSnapshot(); {
	case head != nil:
		p.root.setNumber("current-snapshot-id", head.SnapshotID)
	case p.before.CurrentSnapshot() == nil:
	case p.after.Version() >= 3:
		p.root.set("current-snapshot-id", []byte("null"))
	default:
		p.root.setNumber("current-snapshot-id", -1)
	}
}

func (p patch) number(name string, before, after int64) {
	if before != after {
		p.root.setNumber(name, after)
	}
}

func (p patch) history() error {
	snapshots := list[table.Snapshot, int64]{
		name:   "snapshots",
		before: borrow.Snapshots(p.before),
		after:  borrow.Snapshots(p.after),
		key:    func(s table.Snapshot) int64 { return s.SnapshotID },
		equal:  table.Snapshot.Equals,
		respell: func(s *object) {
			if p.after.Version() == 1 {
				s.remove("sequence-number")
			}
		},
	}
	return errors.Join(
		snapshots.patch(p.root),
		plainList("snapshot-log", p.before.SnapshotLogs(), p.after.SnapshotLogs()).patch(p.root),
		plainList("metadata-log", p.before.PreviousFiles(), p.after.PreviousFiles()).patch(p.root),
	)
}

func (p patch) statistics() error {
	files := list[table.StatisticsFile, string]{
		name:    "statistics",
		before:  slices.Collect(p.before.Statistics()),
		after:   slices.Collect(p.after.Statistics()),
		key:     func(f table.StatisticsFile) string { return fmt.Sprint(f.SnapshotID, " ", f.StatisticsPath) },
		equal:   deepEqual[table.StatisticsFile],
		respell: respellStatistics,
	}
	keys := list[table.EncryptionKey, string]{
		name:   "encryption-keys",
		before: slices.Collect(p.before.EncryptionKeys()),
		after:  slices.Collect(p.after.EncryptionKeys()),
		key:    func(k table.EncryptionKey) string { return k.KeyID },
		equal:  deepEqual[table.EncryptionKey],
	}
	return errors.Join(
		files.patch(p.root),
		plainList("partition-statistics", p.before.PartitionStatistics(), p.after.PartitionStatistics()).patch(p.root),
		keys.patch(p.root),
	)
}

func deepEqual[T any](a, b T) bool { return reflect.DeepEqual(a, b) }

// respellStatistics replaces the nulls that iceberg-go writes for what is empty, and that Java refuses.
func respellStatistics(file *object) {
	if !file.has("blob-metadata") {
		file.set("blob-metadata", []byte("[]"))
	}
	file.editEach("blob-metadata", func(blob *object) {
		if !blob.has("properties") {
			blob.remove("properties")
		}
		if !blob.has("fields") {
			blob.set("fields", []byte("[]"))
		}
	})
}

func (p patch) namedValues() error {
	return errors.Join(
		patchMap(p.root, "properties", p.before.Properties(), p.after.Properties()),
		patchMap(p.root, "refs", maps.Collect(p.before.Refs()), maps.Collect(p.after.Refs())),
	)
}

func patchMap[V any](root *object, name string, before, after map[string]V) error {
	if maps.EqualFunc(before, after, deepEqual[V]) {
		return nil
	}
	was, err := json.Marshal(before)
	if err != nil {
		return err
	}
	is := []byte("{}")
	if len(after) > 0 {
		is, err = json.Marshal(after)
	}
	if err != nil {
		return err
	}
	root.set(name, merge(root.get(name), was, is))
	return nil
}

// merge changes in stored the members that differ between before and after, at any depth.
// It adds those that were only implied, such as the main branch of a file without refs.
func merge(stored, before, after []byte) []byte {
	if stored != nil && bytes.Equal(before, after) {
		return stored
	}
	merged, storedErr := parseObject(stored)
	was, beforeErr := parseObject(before)
	is, afterErr := parseObject(after)
	if storedErr != nil || beforeErr != nil || afterErr != nil { // not objects, so there is nothing in them to keep
		return after
	}
	for _, m := range was.members {
		if !is.has(m.name) {
			merged.remove(m.name)
		}
	}
	for _, m := range is.members {
		merged.set(m.name, merge(merged.get(m.name), was.get(m.name), m.value))
	}
	return merged.encode()
}
