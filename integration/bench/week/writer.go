package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/deletes"
	"sinter/shared/merge"
	"sinter/shared/merge/column"
	"sinter/shared/rowdeletes"
)

const (
	dayField     = 1000
	payloadBytes = 88
)

// writer is the engine that commits to the table.
type writer struct {
	ctx     context.Context
	lake    *lake
	load    workload
	figures *figures
	random  *rand.Rand
	// rows is how many the table should have.
	rows  int64
	files int
}

// change is a commit that has been prepared.
type change struct {
	operation table.Operation
	added     []iceberg.DataFile
	removed   []iceberg.ManifestEntry
	// needs are the files that must still be live when it lands, as Java checks for a MERGE.
	needs   []string
	newRows int64
}

func newWriter(ctx context.Context, l *lake, w workload, f *figures) *writer {
	return &writer{ctx: ctx, lake: l, load: w, figures: f, random: rand.New(rand.NewPCG(1, 2))}
}

func (w *writer) start() error {
	w.lake.clock.after(time.Minute, w.begin)
	if !w.load.filled {
		return nil
	}
	base := change{operation: table.OpAppend, newRows: baseRows}
	ids := make([]int64, baseRows)
	for i := range ids {
		ids[i] = int64(i)
	}
	for part := range slices.Chunk(ids, rowsInAFile) {
		if err := w.addRows(&base, part, 0); err != nil {
			return err
		}
	}
	return w.commit(base)
}

// begin prepares a commit. One that fails is run again at once.
func (w *writer) begin() error {
	c, err := w.load.prepare(w)
	clock := w.lake.clock
	clock.after(w.load.takes, func() error {
		w.figures.statements++
		if slices.ContainsFunc(c.needs, func(path string) bool { return !w.lake.head.live[path] }) {
			w.figures.failures++
			return w.begin()
		}
		for _, file := range c.added {
			w.figures.committed += file.FileSizeBytes()
		}
		clock.after(w.load.every-w.load.takes, w.begin)
		return w.commit(c)
	})
	return err
}

func (w *writer) today() int64 { return w.lake.clock.now.Unix() / int64(day/time.Second) }

func (w *writer) append() (change, error) {
	c := change{operation: table.OpAppend, newRows: rowsAMinute}
	err := w.addRows(&c, w.randomIDs(rowsAMinute, 1<<62), w.today())
	return c, err
}

// appendWithLateRows also has, in one commit of twenty, a quarter as many rows for one of the three days before.
func (w *writer) appendWithLateRows() (change, error) {
	c, err := w.append()
	if err != nil || w.random.IntN(20) > 0 {
		return c, err
	}
	c.newRows += rowsAMinute / 4
	err = w.addRows(&c, w.randomIDs(rowsAMinute/4, 1<<62), w.today()-1-w.random.Int64N(3))
	return c, err
}

// upsert writes rows with keys from all over the table, and an equality delete for them, as Flink does.
func (w *writer) upsert() (change, error) {
	c := change{operation: table.OpOverwrite}
	ids := w.randomIDs(rowsAMinute, baseRows)
	keys, err := w.write(iceberg.NewSchema(0, schema.Field(0)), ids, 0)
	if err != nil {
		return c, err
	}
	file, err := w.describe(iceberg.EntryContentEqDeletes, keys, 0)
	if err != nil {
		return c, err
	}
	c.added = append(c.added, file.EqualityFieldIDs([]int{1}).Build())
	err = w.addRows(&c, ids, 0)
	return c, err
}

// merge updates rows from all over the table. As Spark does, it gives each data file that it touches one new delete file in the place of the old.
func (w *writer) merge() (change, error) {
	c := change{operation: table.OpOverwrite}
	count := rowsAMinute * int(w.load.every/time.Minute)
	earlier := w.lake.head.positionDeletes()
	deleted, err := w.readPositions(earlier)
	if err != nil {
		return c, err
	}
	touched := w.deleteAtRandom(deleted, count)
	written, err := rowdeletes.WritePositions(w.ctx, w.lake.store, nil, touched, func(string) string { return w.newLocation() })
	if err != nil {
		return c, err
	}
	for _, d := range written {
		file, err := w.describe(iceberg.EntryContentPosDeletes, d.Output, 0)
		if err != nil {
			return c, err
		}
		c.added = append(c.added, file.Build())
		c.needs = append(c.needs, d.Target)
		for _, entry := range earlier[d.Target] {
			c.removed = append(c.removed, entry)
			c.needs = append(c.needs, entry.DataFile().FilePath())
		}
	}
	err = w.addRows(&c, w.randomIDs(count, 1<<62), 0)
	return c, err
}

func (w *writer) readPositions(byTarget map[string][]iceberg.ManifestEntry) (merge.Positions, error) {
	var files []*deletes.File
	wanted := map[string]merge.Input{}
	for target, entries := range byTarget {
		wanted[target] = merge.Input{Path: target}
		for _, entry := range entries {
			file := entry.DataFile()
			files = append(files, &deletes.File{ID: deletes.IDOf(entry), Kind: deletes.Positions, Size: file.FileSizeBytes(), Rows: file.Count()})
		}
	}
	deleted := merge.Positions{}
	for contents := range rowdeletes.ReadPositions(w.ctx, w.lake.store, files, wanted) {
		if contents.Err != nil {
			return nil, contents.Err
		}
		for target, rows := range contents.Rows {
			deleted.Of(target).Or(rows)
		}
	}
	return deleted, nil
}

// deleteAtRandom adds live rows to deleted, and returns all deleted rows of the files that got any.
func (w *writer) deleteAtRandom(deleted merge.Positions, count int) merge.Positions {
	var paths []string
	ends := []int64{0}
	for entry := range w.lake.head.files(iceberg.EntryContentData) {
		paths = append(paths, entry.DataFile().FilePath())
		ends = append(ends, ends[len(ends)-1]+entry.DataFile().Count())
	}
	touched := merge.Positions{}
	for count > 0 {
		row := w.random.Int64N(ends[len(ends)-1])
		after, _ := slices.BinarySearch(ends, row+1)
		path := paths[after-1]
		if deleted.Of(path).CheckedAdd(uint64(row - ends[after-1])) {
			touched[path] = deleted[path]
			count--
		}
	}
	return touched
}

// randomIDs returns distinct ones under a limit.
func (w *writer) randomIDs(count int, limit int64) []int64 {
	ids := map[int64]bool{}
	for len(ids) < count {
		ids[w.random.Int64N(limit)] = true
	}
	return slices.Sorted(maps.Keys(ids))
}

func (w *writer) addRows(c *change, ids []int64, day int64) error {
	written, err := w.write(schema, ids, day)
	if err != nil {
		return err
	}
	file, err := w.describe(iceberg.EntryContentData, written, day)
	if err == nil {
		c.added = append(c.added, file.Build())
	}
	return err
}

// write stores rows in the first columns of the table. Their payload cannot be compressed, so that a merge keeps their size.
func (w *writer) write(columns *iceberg.Schema, ids []int64, day int64) (merge.Output, error) {
	return merge.Write(w.ctx, w.lake.store, merge.Table{Schema: columns}, w.newLocation(), int64(len(ids)), func(i int, emit func(column.Vector) error) error {
		v := column.Vector{Entries: len(ids)}
		for _, id := range ids {
			switch i {
			case 0:
				v.Values.Data = binary.LittleEndian.AppendUint64(v.Values.Data, uint64(id))
			case 1:
				v.Values.Data = binary.LittleEndian.AppendUint64(v.Values.Data, uint64(day))
			default:
				v.Values.Add(0, w.payload())
			}
		}
		return emit(v)
	})
}

func (w *writer) payload() (data []byte) {
	for len(data) < payloadBytes {
		data = binary.LittleEndian.AppendUint64(data, w.random.Uint64())
	}
	return data
}

func (w *writer) newLocation() string {
	w.files++
	return fmt.Sprintf("%s/data/%08d.parquet", location, w.files)
}
