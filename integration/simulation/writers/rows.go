package writers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/integration/simulation/format"
	"sinter/integration/simulation/oracle"
)

// RowDays is the age at which lifecycle, where it is on, removes rows.
const RowDays = 30

func (d *drafter) appendRows() {
	d.addRows(d.newRows(2 + d.random.IntN(7+2*d.style.PageRows)))
	d.commit(table.OpAppend, keepAll)
}

// stage adds a snapshot that no ref points at, as write-audit-publish does.
func (d *drafter) stage() {
	d.appendRows()
	d.Updates = d.Updates[:1]
}

// importFile adds a file that lies outside the table's location.
func (d *drafter) importFile() {
	spec, rows := d.table.Spec(d.table.DefaultSpecID), d.newRows(1)
	location := strings.Replace(d.newLocation("data", ".parquet"), d.table.Location, d.table.Location+"-imports", 1)
	d.addFile(&format.Entry{Path: location, Spec: spec.ID, Partition: spec.Partition(rows[0])}, d.table.Schema().Fields, rows)
	d.Rows = rows
	d.commit(table.OpAppend, keepAll)
}

// addAgain registers a file that the branch once had, as add_files can. It prefers one that is waiting to be purged.
func (d *drafter) addAgain() {
	var absent, unreachable []format.Entry
	for _, file := range d.appended {
		if slices.Contains(d.head.Files, file.Path) || !d.reader.IsStored(&file) {
			continue
		}
		absent = append(absent, file)
		if !d.table.Reaches(file.Path) {
			unreachable = append(unreachable, file)
		}
	}
	if unreachable != nil {
		absent = unreachable
	}
	if absent == nil {
		return
	}
	file := pick(d.random, absent...)
	d.added = append(d.added, &file)
	d.Reuses = file.Path
	d.Rows = slices.Clone(d.reader.Content(&file))
	d.commit(table.OpAppend, keepAll)
}

// overwrite replaces a file with some of its rows, as copy-on-write does.
func (d *drafter) overwrite() {
	if len(d.head.Data) == 0 {
		return
	}
	file := pick(d.random, d.head.Data...)
	var kept []format.Values
	for _, row := range d.head.Rows {
		if row.File == file && !d.oneIn(3) {
			kept = append(kept, d.project(row.Values, d.table.Schema().Fields))
		}
	}
	d.removeWithVectors(file)
	d.addRows(kept)
	d.commit(table.OpOverwrite, func(row oracle.Row) bool { return row.File != file })
}

func (d *drafter) removeWithVectors(file *format.Entry) {
	d.removed = append(d.removed, file)
	for _, vector := range d.head.Deletes {
		if vector.IsVector() && vector.Target == file.Path {
			d.removed = append(d.removed, vector)
		}
	}
}

func keepAll(oracle.Row) bool { return true }

func (d *drafter) project(row format.Values, fields []format.Field) format.Values {
	projected := format.Values{}
	for _, field := range fields {
		projected[field.ID] = d.table.Value(row, field.ID)
	}
	return projected
}

// newRows draws from few values, so that partitions fill up and deletes match.
func (d *drafter) newRows(n int) []format.Values {
	today := time.Now().Unix() / 86_400
	rows, like := make([]format.Values, n), format.Values{}
	for i := range rows {
		if i == 0 || d.oneIn(4) {
			like[RegionField] = pick[any](d.random, "eu", "eu", "eu", "us/east %2F", nil)
			like[DayField] = pick[any](d.random, today+1000, today+1000, today-RowDays, today-RowDays-5, nil)
		}
		d.lastID++
		rows[i] = maps.Clone(like)
		rows[i][IDField] = d.lastID
		for _, field := range d.table.Schema().Fields[DayField:] {
			rows[i][field.ID] = d.newValue(field)
		}
	}
	return rows
}

func (d *drafter) newValue(field format.Field) any {
	switch n := int64(d.random.IntN(12)); {
	case n == 0:
		return nil
	case field.Type == "string" && d.style.LongText && n > 2:
		return d.longText()
	case field.Type == "string":
		return strings.Repeat("é", int(n%3)*9) + "abcd"[:n%4] // some are empty, and some longer than a bound
	case field.Type == "long" && n > 9:
		return n << 40
	default:
		return n - 4
	}
}

// addRows writes a data file for each partition of the rows.
func (d *drafter) addRows(rows []format.Values) {
	d.Rows = append(d.Rows, rows...)
	spec := d.table.Spec(d.table.DefaultSpecID)
	for _, group := range groupBy(rows, func(row format.Values) string { return fmt.Sprint(spec.Partition(row)) }) {
		file := &format.Entry{Path: d.newLocation("data", ".parquet"), Spec: spec.ID, Partition: spec.Partition(group[0])}
		if d.aliases {
			file.Path = strings.Replace(file.Path, "s3://", "s3a://", 1)
		}
		d.disorder(group)
		d.addFile(file, d.table.Schema().Fields, group)
		d.appended = append(d.appended, *file)
	}
}

func (d *drafter) addFile(file *format.Entry, fields []format.Field, rows []format.Values) {
	data, err := format.WriteParquet(fields, rows, d.newEncoding(fields))
	d.store(file.Path, data, err)
	file.Format = "PARQUET"
	file.Size = int64(len(data))
	file.FirstRowID = format.None
	file.Offset = format.None
	file.Measure(fields, rows)
	if d.oneIn(6) { // metrics are optional
		file.Counts = nil
		file.Nulls = nil
		file.Lower = nil
		file.Upper = nil
	}
	d.added = append(d.added, file)
}

// groupBy keeps the order in which keys first appear.
func groupBy[T any](all []T, key func(T) string) (groups [][]T) {
	index := map[string]int{}
	for _, item := range all {
		k := key(item)
		if _, known := index[k]; !known {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
