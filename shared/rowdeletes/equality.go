package rowdeletes

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	"sinter/shared/deletes"
	"sinter/shared/keyjoin"
	"sinter/shared/merge"
	"sinter/shared/merge/column"
	"sinter/shared/prefetch"
)

// byEquality applies equality deletes that all have the same keys.
func (r *resolver) byEquality(ctx context.Context, files []*deletes.File) error {
	var columns []*iceberg.Schema
	for _, id := range files[0].Keys {
		columns = append(columns, r.Keys[id])
	}
	scanner, err := merge.NewScanner(r.Store, r.Table, columns...)
	if err != nil {
		return err
	}
	newest := slices.MaxFunc(files, func(a, b *deletes.File) int { return cmp.Compare(a.Sequence, b.Sequence) })
	inputs := slices.DeleteFunc(slices.Clone(r.Inputs), func(input merge.Input) bool { return !mayApply(newest, input) })
	hits := make([]*roaring64.Bitmap, len(inputs))
	join := keyjoin.Join{
		Budget: cmp.Or(r.KeyBudget, keyBudget),
		Hit: func(file int, position int64) {
			if hits[file] == nil {
				hits[file] = r.All.Of(inputs[file].Path)
			}
			hits[file].Add(uint64(position))
		},
	}
	defer join.Close()
	for _, input := range inputs {
		join.Sequences = append(join.Sequences, input.Sequence)
	}
	sought, err := r.readKeys(ctx, scanner, files, &join)
	if err != nil {
		return err
	}
	r.Spilled = r.Spilled || join.Spilled()
	var keys keyjoin.Keys
	for file := range open(ctx, scanner, inputs) {
		err := probeRows(ctx, file, sought, &join, &keys)
		if err == nil {
			continue
		}
		left, fileAtFault := errors.AsType[*merge.InputError](err)
		if !fileAtFault {
			return err
		}
		if !r.Leaves(inputs[file.index]) {
			r.Left = append(r.Left, left)
		}
	}
	return cmp.Or(ctx.Err(), join.Finish(ctx.Err))
}

// probeRows passes the key of each row of a data file to the join, but for row groups that hold no sought key.
func probeRows(ctx context.Context, file opened, sought []column.Sought, join *keyjoin.Join, keys *keyjoin.Keys) error {
	if file.err != nil {
		return file.err
	}
	defer file.Close()
	return file.Read(ctx, sought, func(first int64, batch []column.Vector) error {
		encodeKeys(keys, file.Types, batch)
		return join.Rows(*keys, file.index, first)
	})
}

// readKeys passes the deleted keys to the join, and returns a summary of each column.
func (r *resolver) readKeys(ctx context.Context, scanner *merge.Scanner, files []*deletes.File, join *keyjoin.Join) ([]column.Sought, error) {
	inputs := make([]merge.Input, len(files))
	for i, f := range files {
		inputs[i] = asInput(f)
	}
	sought := make([]column.Sought, len(scanner.Types))
	for file := range open(ctx, scanner, inputs) {
		f := files[file.index]
		err := addKeys(ctx, file, f.Sequence, sought, join)
		if err := r.skipInputsOf(f, err); err != nil {
			return nil, err
		}
	}
	return sought, ctx.Err()
}

// addKeys adds the keys of one delete file to sought and to the join.
func addKeys(ctx context.Context, file opened, sequence int64, sought []column.Sought, join *keyjoin.Join) error {
	if file.err != nil {
		return file.err
	}
	defer file.Close()
	if err := file.RequireStored(); err != nil {
		return err
	}
	var keys keyjoin.Keys
	return file.Read(ctx, nil, func(_ int64, batch []column.Vector) error {
		for i, v := range batch {
			sought[i].Add(file.Types[i], v)
		}
		encodeKeys(&keys, file.Types, batch)
		return join.DeleteAll(keys, sequence)
	})
}

// opened is one of a list of files, or why it could not be opened.
type opened struct {
	merge.Scan
	index int
	err   error
}

func open(ctx context.Context, scanner *merge.Scanner, inputs []merge.Input) iter.Seq[opened] {
	indexes := func(yield func(int) bool) {
		for i := range inputs {
			if !yield(i) {
				return
			}
		}
	}
	return prefetch.Ordered(ctx, indexes, 2*concurrentReads, func(i int) opened {
		scan, err := scanner.Open(ctx, inputs[i])
		return opened{scan, i, err}
	})
}
