package rowdeletes

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	"sinter/shared/deletes"
	"sinter/shared/merge"
	"sinter/shared/merge/column"
	"sinter/shared/objects"
	"sinter/shared/prefetch"
)

// maxNames bounds what a chunk's result says of one delete file.
const maxNames = 256

var (
	pathColumn     = iceberg.NestedField{ID: deletes.PathField, Name: "file_path", Type: iceberg.StringType{}, Required: true}
	positionColumn = iceberg.NestedField{ID: deletes.PositionField, Name: "pos", Type: iceberg.Int64Type{}, Required: true}
)

// Contents is what a position-delete file or a vector holds.
type Contents struct {
	File *deletes.File
	// Rows are those of the wanted inputs that it applies to. They may lie beyond an input's end, which only opening it shows.
	Rows merge.Positions
	// Names has the fingerprints of all its data files, unless they are many.
	Names []uint64
	// Err is a *merge.InputError if the file is at fault.
	Err error
}

// ReadPositions yields the contents of files in order. wanted are inputs by their paths.
func ReadPositions(ctx context.Context, store objects.Store, files []*deletes.File, wanted map[string]merge.Input) iter.Seq[Contents] {
	return prefetch.Ordered(ctx, slices.Values(files), concurrentReads, func(f *deletes.File) Contents {
		c := Contents{File: f, Rows: merge.Positions{}}
		if f.Kind == deletes.Vector {
			c.Err = c.readVector(ctx, store, wanted[f.Target])
		} else {
			c.Err = c.readRows(ctx, store, wanted)
		}
		return c
	})
}

func (c *Contents) readRows(ctx context.Context, store objects.Store, wanted map[string]merge.Input) (err error) {
	defer merge.BlamePanic(c.File.Path, &err)
	// The file may also hold the deleted rows, under any of the table's ids.
	table := merge.Table{LastColumnID: deletes.PathField}
	scanner, err := merge.NewScanner(store, table, asOptional(pathColumn), asOptional(positionColumn))
	if err != nil {
		return err
	}
	scan, err := scanner.Open(ctx, asInput(c.File))
	if err != nil {
		return err
	}
	defer scan.Close()
	if err := scan.RequireStored(); err != nil {
		return err
	}
	names := map[uint64]bool{}
	var path []byte
	var target merge.Input
	var rows *roaring64.Bitmap
	err = scan.Read(ctx, nil, func(_ int64, columns []column.Vector) error {
		for next, position := range namedRows(columns[0], columns[1]) {
			if !bytes.Equal(next, path) {
				path = append(path[:0], next...)
				target = wanted[string(next)]
				rows = nil
				if len(names) <= maxNames {
					names[deletes.Fingerprint(string(path))] = true
				}
				if target.Path != "" && mayApply(c.File, target) {
					rows = c.Rows.Of(target.Path)
				}
			}
			if rows != nil && position <= math.MaxInt64 {
				rows.Add(position)
			}
		}
		return nil
	})
	if len(names) <= maxNames {
		c.Names = slices.Sorted(maps.Keys(names))
	}
	return err
}

// asOptional returns the schema that reads a column whether or not it holds nulls.
func asOptional(field iceberg.NestedField) *iceberg.Schema {
	field.Required = false
	return iceberg.NewSchema(0, field)
}

// namedRows yields the path and position of each delete that has both. One with a null names no row.
func namedRows(paths, positions column.Vector) iter.Seq2[[]byte, uint64] {
	return func(yield func([]byte, uint64) bool) {
		var pathsSeen, positionsSeen int
		for i := range paths.Entries {
			pathsSeen += int(paths.Def[i])
			positionsSeen += int(positions.Def[i])
			if paths.Def[i] == 0 || positions.Def[i] == 0 {
				continue
			}
			position := binary.LittleEndian.Uint64(positions.Values.At(8, positionsSeen-1))
			if !yield(paths.Values.At(0, pathsSeen-1), position) {
				return
			}
		}
	}
}

// byPosition applies position deletes and vectors. A data file's vector replaces its position deletes.
func (r *resolver) byPosition(ctx context.Context) error {
	wanted := map[string]merge.Input{}
	for _, input := range r.Inputs {
		wanted[input.Path] = input
	}
	files := slices.DeleteFunc(slices.Clone(r.Deletes), func(f *deletes.File) bool { return f.Kind == deletes.Equality })
	hasVector := map[string]bool{}
	for _, f := range files {
		if f.Kind == deletes.Vector && mayApply(f, wanted[f.Target]) {
			hasVector[f.Target] = true
		}
	}
	for c := range ReadPositions(ctx, r.Store, files, wanted) {
		if c.Err != nil {
			if err := r.skipInputsOf(c.File, c.Err); err != nil {
				return err
			}
			continue
		}
		if c.File.Target == "" {
			r.Names[c.File.ID] = c.Names
		}
		for path, rows := range c.Rows {
			if c.File.Kind == deletes.Vector || !hasVector[path] {
				r.ByPosition.Of(path).Or(rows)
			}
		}
	}
	return ctx.Err()
}
