package writers

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/integration/simulation/format"
	"sinter/integration/simulation/oracle"
)

// maxSkewMillis is how far a writer's clock can be off. Iceberg refuses a minute.
const maxSkewMillis = 20_000

// commit drafts a snapshot with the added files and without the removed ones. stays says which of the head's rows it keeps.
func (d *drafter) commit(operation table.Operation, stays func(oracle.Row) bool) {
	m := d.table
	s := format.Snapshot{ID: 1 + d.random.Int64N(math.MaxInt64), FirstRowID: m.NextRowID, List: d.newLocation("metadata", "-list.avro")}
	if m.Version > 1 {
		s.Sequence = m.LastSequence + 1
	}
	data, err := format.WriteList(m.Version, &s, d.manifests(s))
	d.store(s.List, data, err)
	for _, row := range d.head.Rows {
		if stays(row) {
			d.Rows = append(d.Rows, row.Values)
		}
	}
	snapshot := &table.Snapshot{
		SnapshotID: s.ID, SequenceNumber: s.Sequence, ManifestList: s.List, SchemaID: new(m.CurrentSchemaID),
		TimestampMs: time.Now().UnixMilli() + d.random.Int64N(2*maxSkewMillis) - maxSkewMillis,
		Summary:     &table.Summary{Operation: operation, Properties: d.totals()},
	}
	if parent := m.Head(d.ref); parent != nil {
		snapshot.ParentSnapshotID = new(parent.ID)
	}
	if m.Version >= 3 {
		snapshot.FirstRowID, snapshot.AddedRows = &s.FirstRowID, &s.AddedRows
	}
	d.Snapshot, d.Updates = s.ID, []table.Update{table.NewAddSnapshotUpdate(snapshot), d.moveBranch(s.ID)}
}

func (d *drafter) moveBranch(to int64) table.Update {
	ref := d.table.Refs[d.ref]
	return table.NewSetSnapshotRefUpdate(d.ref, to, table.BranchRef, ref.MaxRefAge, ref.MaxSnapshotAge, ref.MinSnapshots)
}

// manifests writes again those that lose a file. Now and then it merges them all.
func (d *drafter) manifests(s format.Snapshot) (list []format.Manifest) {
	var entries []*format.Entry
	for _, file := range d.added {
		e := *file
		e.Status = format.Added
		e.Snapshot = s.ID
		e.Sequence = cmp.Or(d.sequence, format.None)
		e.FileSequence = format.None
		entries = append(entries, &e)
	}
	var kept []format.Manifest
	merge := d.oneIn(4)
	for _, manifest := range d.head.Manifests {
		if manifest.Files[format.Added]+manifest.Files[format.Existing] == 0 {
			continue
		}
		if !merge && !slices.ContainsFunc(manifest.Entries, d.removes) {
			kept = append(kept, manifest.Manifest)
			continue
		}
		for _, was := range manifest.Entries {
			e := *was
			e.Status = format.Existing
			if d.removes(was) {
				e.Status, e.Snapshot = format.Deleted, s.ID
			}
			if was.Status != format.Deleted {
				entries = append(entries, &e)
			}
		}
	}
	for _, group := range groupBy(entries, func(e *format.Entry) string { return fmt.Sprint(e.Spec, e.Content == format.Data) }) {
		listed, data, err := format.WriteManifest(d.table.Metadata, s, d.newLocation("metadata", "-manifest.avro"), group)
		d.store(listed.Path, data, err)
		list = append(list, listed)
	}
	return append(list, kept...)
}

func (d *drafter) removes(e *format.Entry) bool { return slices.Contains(d.removed, e) }

func (d *drafter) totals() map[string]string {
	if d.terse {
		return nil
	}
	var data, deletes []*format.Entry
	for _, e := range slices.DeleteFunc(slices.Concat(d.head.Data, d.head.Deletes, d.added), d.removes) {
		if e.Content == format.Data {
			data = append(data, e)
		} else {
			deletes = append(deletes, e)
		}
	}
	return oracle.Totals(data, deletes)
}
