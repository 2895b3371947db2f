package writers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go/table"

	"sinter/integration/simulation/format"
	"sinter/integration/simulation/oracle"
)

// victims picks a few rows. A streaming writer may name one that is deleted already.
func (d *drafter) victims() (rows []oracle.Row) {
	if d.table.Version < 2 || len(d.head.Rows) == 0 {
		return nil
	}
	for range 1 + d.random.IntN(4) {
		from := d.head.Rows
		if len(d.head.Gone) > 0 && d.oneIn(10) {
			from = d.head.Gone
		}
		if row := pick(d.random, from...); !slices.ContainsFunc(rows, at(row)) {
			rows = append(rows, row)
		}
	}
	return rows
}

func at(place oracle.Row) func(oracle.Row) bool {
	return func(row oracle.Row) bool { return row.File == place.File && row.Position == place.Position }
}

func partitionOf(row oracle.Row) string { return fmt.Sprint(row.File.Spec, row.File.Partition) }

// upsert deletes rows by id and writes them anew in one commit, as Flink does.
func (d *drafter) upsert() {
	victims := d.victims()
	if victims == nil {
		return
	}
	rows := d.newRows(len(victims))
	for i, victim := range victims {
		for _, id := range []int{IDField, RegionField, DayField} {
			rows[i][id] = victim.Values[id]
		}
	}
	d.addRows(rows)
	d.commit(table.OpOverwrite, d.addEqualityDeletes(victims, d.table.Schema().Fields[:IDField]))
}

// deleteByEquality has any columns for keys, which may later be promoted or dropped.
func (d *drafter) deleteByEquality() {
	victims, fields := d.victims(), d.table.Schema().Fields
	if victims == nil {
		return
	}
	keys := []format.Field{pick(d.random, fields[DayField:]...)}
	if dropped := d.droppedFields(); dropped != nil && d.oneIn(2) { // a stream that began before still has the column
		keys[0] = pick(d.random, dropped...)
	}
	if d.oneIn(2) {
		keys = append(keys, pick(d.random, fields[:DayField]...))
	}
	d.commit(table.OpDelete, d.addEqualityDeletes(victims[:1], keys))
}

// addEqualityDeletes writes one file for the whole table, or one for each partition. It returns which rows stay.
func (d *drafter) addEqualityDeletes(victims []oracle.Row, keys []format.Field) (stays func(oracle.Row) bool) {
	groups := groupBy(victims, partitionOf)
	unpartitioned := slices.IndexFunc(d.table.Specs, func(s format.Spec) bool { return len(s.Fields) == 0 })
	global := unpartitioned >= 0 && d.oneIn(2)
	if global {
		groups = [][]oracle.Row{victims}
	}
	var matchers []func(oracle.Row) bool
	for _, group := range groups {
		file := &format.Entry{Content: format.EqualityDeletes, Path: d.newLocation("data", "-deletes.parquet"), Spec: group[0].File.Spec, Partition: group[0].File.Partition}
		current := d.table.Spec(d.table.DefaultSpecID)
		switch {
		case global:
			file.Spec, file.Partition = d.table.Specs[unpartitioned].ID, nil
		case file.Spec != current.ID && len(current.Fields) > 0 && d.oneIn(2): // as a restarted Flink job does, which misses the old rows
			file.Spec, file.Partition = current.ID, current.Partition(group[0].Values)
		}
		for _, key := range keys {
			file.Keys = append(file.Keys, key.ID)
		}
		var rows []format.Values
		for _, victim := range group {
			rows = append(rows, d.project(victim.Values, keys))
		}
		d.addFile(file, keys, rows)
		matchers = append(matchers, func(row oracle.Row) bool {
			return (file.Partition == nil || file.Beside(row.File)) && oracle.Matches(d.table.Metadata, row.Values, file.Keys, rows)
		})
	}
	return func(row oracle.Row) bool {
		return !slices.ContainsFunc(matchers, func(matches func(oracle.Row) bool) bool { return matches(row) })
	}
}

func (d *drafter) deleteByPosition() {
	victims := d.victims()
	if victims == nil {
		return
	}
	byFile := groupBy(victims, func(row oracle.Row) string { return row.File.Path })
	switch {
	case d.table.Version >= 3:
		d.addVectors(byFile)
	case d.oneIn(2):
		for _, group := range groupBy(victims, partitionOf) {
			d.addPositions(group, "")
		}
	default:
		for _, group := range byFile {
			if d.oneIn(2) {
				group = d.absorb(group)
			}
			d.addPositions(group, group[0].File.Path)
		}
	}
	d.commit(table.OpDelete, func(row oracle.Row) bool { return !slices.ContainsFunc(victims, at(row)) })
}

// absorb adds a file's earlier position deletes to new ones, and removes the delete files that were for it alone, as Spark does.
func (d *drafter) absorb(rows []oracle.Row) []oracle.Row {
	file := rows[0].File
	for _, row := range d.head.Gone {
		if row.File == file && row.ByPosition && !slices.ContainsFunc(rows, at(row)) {
			rows = append(rows, row)
		}
	}
	for _, earlier := range d.head.Deletes {
		if earlier.Target == file.Path {
			d.removed = append(d.removed, earlier)
		}
	}
	return rows
}

func (d *drafter) addPositions(victims []oracle.Row, target string) {
	slices.SortFunc(victims, func(a, b oracle.Row) int {
		return cmp.Or(cmp.Compare(a.File.Path, b.File.Path), cmp.Compare(a.Position, b.Position))
	})
	var rows []format.Values
	for _, victim := range victims {
		rows = append(rows, format.Values{format.PathField: victim.File.Path, format.PositionField: victim.Position})
	}
	d.addFile(&format.Entry{
		Content: format.PositionDeletes, Path: d.newLocation("data", "-deletes"+d.deletesEnding+".parquet"),
		Spec: victims[0].File.Spec, Partition: victims[0].File.Partition, Target: target,
	}, format.PositionFields, rows)
}

// addVectors writes one Puffin file with a vector for each data file.
func (d *drafter) addVectors(byFile [][]oracle.Row) {
	location := d.newLocation("data", "-deletes.puffin")
	vectors, positions := make([]*format.Entry, len(byFile)), make([][]uint64, len(byFile))
	for i, group := range byFile {
		file := group[0].File
		vectors[i] = &format.Entry{
			Content: format.PositionDeletes, Path: location, Format: "PUFFIN", Spec: file.Spec, Partition: file.Partition, Target: file.Path, FirstRowID: format.None,
		}
		for _, row := range d.absorb(group) {
			positions[i] = append(positions[i], uint64(row.Position))
		}
	}
	data, err := format.WriteVectors(vectors, positions)
	d.store(location, data, err)
	d.added = append(d.added, vectors...)
}
