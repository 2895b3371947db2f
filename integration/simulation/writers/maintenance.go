package writers

import (
	"slices"

	"github.com/apache/iceberg-go/table"

	"sinter/integration/simulation/format"
	"sinter/integration/simulation/oracle"
)

// rewrite commits another engine's compaction of one file, which was planned some snapshots ago.
// As Java does, it gives the output the planned sequence number, and checks only what Java checks.
func (d *drafter) rewrite() {
	ancestry := d.table.Ancestry(d.table.Refs[d.ref].Snapshot)
	if d.table.Version < 2 || len(ancestry) == 0 {
		return
	}
	since := d.random.IntN(min(len(ancestry), 5))
	base := ancestry[since]
	planned := d.view(base)
	candidates := slices.DeleteFunc(slices.Clone(d.head.Data), func(file *format.Entry) bool {
		return !slices.ContainsFunc(planned.Data, sameFile(file)) || d.hasNewPositions(file, ancestry[:since], base.Sequence)
	})
	if base.Sequence == 0 || len(candidates) == 0 {
		return
	}
	input := pick(d.random, candidates...)
	if len(d.head.Gone) > 0 { // the files that have deletes are those at risk
		if file := pick(d.random, d.head.Gone...).File; slices.Contains(candidates, file) {
			input = file
		}
	}

	// A later equality delete may have a dropped column for its key.
	fields := append(slices.Clone(d.table.Schema().Fields), d.droppedFields()...)
	var rows []format.Values
	for _, row := range planned.Rows {
		if sameFile(input)(row.File) {
			rows = append(rows, d.project(row.Values, fields))
		}
	}
	d.removeWithVectors(input)
	if rows != nil {
		d.addFile(&format.Entry{Path: d.newLocation("data", ".parquet"), Spec: input.Spec, Partition: input.Partition}, fields, rows)
	}
	d.sequence = base.Sequence
	d.commit(table.OpReplace, keepAll)
}

func sameFile(file *format.Entry) func(*format.Entry) bool {
	return func(other *format.Entry) bool { return other.Path == file.Path && other.Sequence == file.Sequence }
}

// hasNewPositions is Java's check of a rewrite: it searches only overwrites and deletes, for sequence numbers above the planned one.
func (d *drafter) hasNewPositions(file *format.Entry, since []*format.Snapshot, planned int64) bool {
	for _, s := range since {
		if operation := s.Summary["operation"]; operation != "overwrite" && operation != "delete" {
			continue
		}
		for _, e := range d.view(s).Deletes {
			isNew := e.Snapshot == s.ID && e.Content == format.PositionDeletes && e.Sequence > planned
			if isNew && slices.ContainsFunc(d.reader.Content(e), func(row format.Values) bool { return row[format.PathField] == file.Path }) {
				return true
			}
		}
	}
	return false
}

func (d *drafter) view(s *format.Snapshot) *oracle.View {
	v, err := d.reader.View(d.table.Metadata, s)
	if err != nil {
		d.err = err
		return &oracle.View{}
	}
	return v
}

// convert turns all equality deletes into positions, as Flink can.
func (d *drafter) convert() {
	for _, e := range d.head.Deletes {
		if e.Content == format.EqualityDeletes {
			d.removed = append(d.removed, e)
		}
	}
	if d.removed == nil {
		return
	}
	d.deletesEnding = "-converted"
	rows := slices.DeleteFunc(slices.Clone(d.head.Gone), func(row oracle.Row) bool { return row.ByPosition })
	byFile := groupBy(rows, func(row oracle.Row) string { return row.File.Path })
	if d.table.Version >= 3 && len(rows) > 0 {
		d.addVectors(byFile)
	} else {
		for _, group := range byFile {
			d.addPositions(group, group[0].File.Path)
		}
	}
	d.commit(table.OpOverwrite, keepAll)
}
