// Package writers stands in for the engines that change a table while it is maintained.
// A writer only drafts a commit; the simulation stores its files and makes it.
package writers

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/integration/simulation/format"
	"sinter/integration/simulation/oracle"
)

// The columns that every table starts with.
const (
	IDField = iota + 1
	RegionField
	// DayField is the date that lifecycle goes by.
	DayField
	amountField
	noteField
)

// Draft is a commit that is ready to be made.
type Draft struct {
	Files   []File
	Updates []table.Update
	// Snapshot is the id of the snapshot that it adds, or 0, and Rows are what that must hold.
	Snapshot int64
	Rows     []format.Values
	// Reuses is an old file that it brings back.
	Reuses string
	// CreatesRef is set if it makes a branch or a tag.
	CreatesRef bool
}

// File is a file to store.
type File struct {
	Location string
	Data     []byte
}

// Kind is a kind of commit.
type Kind struct {
	Name   string
	weight int
	// draft adds no updates if the table does not allow the commit.
	draft func(*drafter)
}

// Kinds lists them all.
var Kinds = []Kind{
	Append,
	DeleteByPosition,
	Upsert,
	Rewrite,
	{"convert", 4, (*drafter).convert},
	DeleteByEquality,
	{"overwrite", 5, (*drafter).overwrite},
	{"import", 1, (*drafter).importFile},
	{"add a file again", 6, (*drafter).addAgain},
	{"stage", 1, (*drafter).stage},
	{"evolve the schema", 7, (*drafter).evolveSchema},
	EvolveSpec,
	{"tag", 2, (*drafter).tag},
	Branch,
	{"drop a ref", 2, (*drafter).dropRef},
	{"roll back", 3, (*drafter).rollBack},
	{"upgrade", 3, (*drafter).upgrade},
	{"add statistics", 1, (*drafter).addStatistics},
	{"expire", 1, (*drafter).expire},
	{"switch gc.enabled", 1, (*drafter).switchGC},
}

var (
	// Append is the kind that any table allows.
	Append = Kind{"append", 24, (*drafter).appendRows}
	// Rewrite is another engine's compaction.
	Rewrite = Kind{"rewrite", 6, (*drafter).rewrite}
	// Upsert deletes rows by equality, and writes them anew.
	Upsert = Kind{"upsert", 18, (*drafter).upsert}
	// DeleteByEquality has any columns for keys, even a dropped one.
	DeleteByEquality = Kind{"delete by equality", 6, (*drafter).deleteByEquality}
	// DropColumn drops the last column. It is never picked at random.
	DropColumn = Kind{Name: "evolve the schema", draft: (*drafter).dropColumn}
	// EvolveSpec changes the partition spec.
	EvolveSpec = Kind{"evolve the spec", 3, (*drafter).evolveSpec}
	// Branch creates one.
	Branch = Kind{"branch", 3, (*drafter).branch}
	// EnableGC sets gc.enabled. It is never picked at random.
	EnableGC = Kind{Name: "switch gc.enabled", draft: func(d *drafter) { d.setGC(true) }}
	// DeleteByPosition writes position deletes or vectors.
	DeleteByPosition = Kind{"delete by position", 18, (*drafter).deleteByPosition}
)

// Writer is the engines of one table.
type Writer struct {
	random *rand.Rand
	reader *oracle.Reader
	style  Style
	// version is the format version that the table starts at.
	version int
	// habit is a kind that it makes far more often than others do.
	habit      Kind
	habitShare float64
	// aliases spells data files with s3a, and terse leaves the totals out of summaries.
	aliases, terse bool
	lastID         int64
	appended       []format.Entry
}

// New returns a writer that reads tables through reader. One that piles up position deletes starts at version 2, and mostly writes those.
func New(random *rand.Rand, reader *oracle.Reader, style Style, pilesUpDeletes bool) *Writer {
	w := &Writer{random: random, reader: reader, style: style, aliases: random.IntN(8) == 0, terse: random.IntN(8) == 0}
	w.habit = w.byWeight()
	w.habitShare = 0.3
	w.version = pick(random, 1, 2, 2, 3, 3)
	if pilesUpDeletes {
		w.habit = DeleteByPosition
		w.habitShare = 0.6
		w.version = 2
	}
	return w
}

// Create returns the metadata of a new table.
func (w *Writer) Create(location string, props iceberg.Properties) (table.Metadata, error) {
	props["format-version"] = strconv.Itoa(w.version)
	schema := toIceberg(format.Schema{Fields: []format.Field{
		{ID: IDField, Name: "id", Type: "long", Required: true}, {ID: RegionField, Name: "region", Type: "string"},
		{ID: DayField, Name: "day", Type: "date"}, {ID: amountField, Name: "amount", Type: "int"}, {ID: noteField, Name: "note", Type: "string"},
	}})
	spec := *iceberg.UnpartitionedSpec
	if w.random.IntN(2) == 0 {
		field := pick(w.random, partitionFields...)
		field.FieldID = iceberg.PartitionDataIDStart
		spec = iceberg.NewPartitionSpec(field)
	}
	return table.NewMetadata(schema, &spec, table.UnsortedSortOrder, location, props)
}

// Choose picks a kind of commit.
func (w *Writer) Choose() Kind {
	if w.random.Float64() < w.habitShare {
		return w.habit
	}
	return w.byWeight()
}

func (w *Writer) byWeight() Kind {
	var total int
	for _, kind := range Kinds {
		total += kind.weight
	}
	for i, n := 0, w.random.IntN(total); ; i++ {
		n -= Kinds[i].weight
		if n < 0 {
			return Kinds[i]
		}
	}
}

// Draft prepares a commit on the table as it is. It returns nil if the table does not allow that kind.
func (w *Writer) Draft(kind Kind, t *oracle.Table) (*Draft, error) {
	d := &drafter{Writer: w, table: t, ref: table.MainBranch}
	if branches := d.refs("branch"); len(branches) > 0 && w.random.IntN(4) == 0 {
		d.ref = pick(w.random, branches...)
	}
	d.head, d.err = w.reader.View(t.Metadata, t.Head(d.ref))
	if d.err == nil {
		kind.draft(d)
	}
	if d.err != nil || d.Updates == nil {
		return nil, d.err
	}
	return &d.Draft, nil
}

// drafter is a draft in the making.
type drafter struct {
	*Writer
	Draft
	table *oracle.Table
	// ref is the branch that gets a new snapshot, and head what it holds.
	ref  string
	head *oracle.View
	// added and removed are the files of the new snapshot.
	added, removed []*format.Entry
	// sequence, unless it is 0, is the data sequence number of the added files.
	sequence int64
	// deletesEnding marks the names of position-delete files.
	deletesEnding string
	// err is the first failure to encode a file.
	err error
}

func (d *drafter) newLocation(folder, ending string) string {
	return fmt.Sprintf("%s/%s/%016x%s", d.table.Location, folder, d.random.Uint64(), ending)
}

func (d *drafter) store(location string, data []byte, err error) {
	d.Files = append(d.Files, File{location, data})
	if d.err == nil {
		d.err = err
	}
}

func (d *drafter) oneIn(n int) bool { return d.random.IntN(n) == 0 }

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }
