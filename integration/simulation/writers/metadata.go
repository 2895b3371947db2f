package writers

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/integration/simulation/format"
)

var (
	icebergTypes = map[string]iceberg.Type{
		"int": iceberg.PrimitiveTypes.Int32, "long": iceberg.PrimitiveTypes.Int64, "date": iceberg.PrimitiveTypes.Date, "string": iceberg.PrimitiveTypes.String,
	}
	partitionFields = []iceberg.PartitionField{
		{SourceIDs: []int{RegionField}, Name: "region", Transform: iceberg.IdentityTransform{}},
		{SourceIDs: []int{DayField}, Name: "day", Transform: iceberg.IdentityTransform{}},
		{SourceIDs: []int{IDField}, Name: "id_trunc", Transform: iceberg.TruncateTransform{Width: 32}},
	}
)

func toIceberg(schema format.Schema) *iceberg.Schema {
	var fields []iceberg.NestedField
	for _, f := range schema.Fields {
		fields = append(fields, iceberg.NestedField{ID: f.ID, Name: f.Name, Type: icebergTypes[f.Type], Required: f.Required, InitialDefault: f.Default})
	}
	return iceberg.NewSchema(schema.ID, fields...)
}

// evolveSchema adds a column, or drops, brings back, promotes or renames one of those after the date.
func (d *drafter) evolveSchema() {
	fields, id := slices.Clone(d.table.Schema().Fields), d.table.LastColumnID+1
	switch i, dropped := DayField+d.random.IntN(len(fields)-DayField), d.droppedFields(); {
	case dropped != nil && d.oneIn(3):
		fields = append(fields, pick(d.random, dropped...))
	case d.oneIn(3):
		added := format.Field{ID: id, Name: fmt.Sprint("added_", id), Type: pick(d.random, "int", "string")}
		if added.Type == "string" && d.table.Version >= 3 {
			added.Default = "ab"
		}
		fields = append(fields, added)
	case !d.oneIn(3) && len(fields) > DayField+1:
		fields = slices.Delete(fields, i, i+1)
	case fields[i].Type == "int":
		fields[i].Type = "long"
	default:
		fields[i].Name += "_renamed"
	}
	d.setFields(fields)
}

func (d *drafter) dropColumn() {
	fields := d.table.Schema().Fields
	d.setFields(fields[:len(fields)-1])
}

func (d *drafter) setFields(fields []format.Field) {
	d.Updates = []table.Update{
		table.NewAddSchemaUpdate(toIceberg(format.Schema{ID: len(d.table.Schemas), Fields: fields})), table.NewSetCurrentSchemaUpdate(-1),
	}
}

// droppedFields returns the columns that the current schema lacks, as they last were.
func (d *drafter) droppedFields() (dropped []format.Field) {
	for id := 1; id <= d.table.LastColumnID; id++ {
		var last format.Field
		for _, schema := range d.table.Schemas {
			if field, has := schema.Field(id); has && last.Type != "long" {
				last = field
			}
		}
		if _, current := d.table.Schema().Field(id); !current {
			dropped = append(dropped, last)
		}
	}
	return dropped
}

// evolveSpec partitions by up to two fields. Version 1 can only go from none to one.
func (d *drafter) evolveSpec() {
	ids := map[string]int{}
	for _, spec := range d.table.Specs {
		for _, field := range spec.Fields {
			ids[field.Name] = field.ID
		}
	}
	count := pick(d.random, 0, 1, 1, 2)
	if d.table.Version == 1 && (len(ids) > 0 || count == 0) {
		return
	}
	var fields []iceberg.PartitionField
	for _, i := range d.random.Perm(len(partitionFields))[:count] {
		field := partitionFields[i]
		if ids[field.Name] == 0 {
			ids[field.Name] = iceberg.PartitionDataIDStart + len(ids)
		}
		field.FieldID = ids[field.Name]
		fields = append(fields, field)
	}
	d.Updates = []table.Update{table.NewAddPartitionSpecUpdate(new(iceberg.NewPartitionSpec(fields...)), false), table.NewSetDefaultSpecUpdate(-1)}
}

// refs returns the branches or the tags, but for main.
func (d *drafter) refs(ofType string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.table.Refs)), func(name string) bool {
		return name == table.MainBranch || d.table.Refs[name].Type != ofType
	})
}

func (d *drafter) tag() { d.createRef(table.TagRef, 0, 0) }

func (d *drafter) branch() { d.createRef(table.BranchRef, d.someAge(), pick(d.random, 0, 1, 3)) }

func (d *drafter) createRef(refType table.RefType, maxSnapshotAge int64, minSnapshots int) {
	if d.table.Head(table.MainBranch) == nil {
		return
	}
	name, target := fmt.Sprintf("%s_%x", refType, d.random.Uint32()), pick(d.random, d.table.Snapshots...)
	d.Updates, d.CreatesRef = []table.Update{table.NewSetSnapshotRefUpdate(name, target.ID, refType, d.someAge(), maxSnapshotAge, minSnapshots)}, true
}

func (d *drafter) someAge() int64 {
	return pick(d.random, 0, 0, time.Hour, 30*time.Hour).Milliseconds()
}

func (d *drafter) dropRef() {
	if refs := append(d.refs("branch"), d.refs("tag")...); len(refs) > 0 {
		d.Updates = []table.Update{table.NewRemoveSnapshotRefUpdate(pick(d.random, refs...))}
	}
}

// rollBack moves a branch to a recent ancestor or, as set_current_snapshot can, to any snapshot.
func (d *drafter) rollBack() {
	ancestry := d.table.Ancestry(d.table.Refs[d.ref].Snapshot)
	if len(ancestry) < 2 {
		return
	}
	target := pick(d.random, ancestry[1:min(len(ancestry), 4)]...).ID
	if d.oneIn(4) {
		target = pick(d.random, d.table.Snapshots...).ID
	}
	d.Updates = []table.Update{d.moveBranch(target)}
}

func (d *drafter) upgrade() {
	if d.table.Version < 3 {
		d.Updates = []table.Update{table.NewUpgradeFormatVersionUpdate(d.table.Version + 1)}
	}
}

func (d *drafter) addStatistics() {
	head := d.table.Head(d.ref)
	if head == nil {
		return
	}
	location, data := d.newLocation("metadata", ".stats"), []byte("statistics")
	d.store(location, data, nil)
	sketch := table.BlobMetadata{Type: table.BlobTypeApacheDatasketchesThetaV1, SnapshotID: head.ID, Fields: []int32{1}, Properties: map[string]string{}}
	d.Updates = []table.Update{table.NewSetStatisticsUpdate(table.StatisticsFile{
		SnapshotID: head.ID, StatisticsPath: location, FileSizeInBytes: int64(len(data)), BlobMetadata: []table.BlobMetadata{sketch},
	})}
}

// expire removes a snapshot that no ref points at, and leaves its files as orphans.
func (d *drafter) expire() {
	if len(d.table.Snapshots) == 0 {
		return
	}
	id := pick(d.random, d.table.Snapshots...).ID
	if !slices.ContainsFunc(slices.Collect(maps.Values(d.table.Refs)), func(ref format.Ref) bool { return ref.Snapshot == id }) {
		d.Updates = []table.Update{table.NewRemoveSnapshotsUpdate([]int64{id}, false)}
	}
}

func (d *drafter) switchGC() { d.setGC(d.table.Properties["gc.enabled"] == "false") }

func (d *drafter) setGC(enabled bool) {
	d.Updates = []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"gc.enabled": strconv.FormatBool(enabled)})}
}
