// Package rowdeletes reads delete files into the positions of the rows that
// they remove, and writes positions as delete files.
package rowdeletes

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/deletes"
	"sinter/shared/merge"
	"sinter/shared/objects"
)

const (
	concurrentReads = 8
	keyBudget       = 128 << 20
)

// Request is some data files of one partition, and the deletes that may apply to them.
type Request struct {
	Store   objects.Store
	Table   merge.Table
	Inputs  []merge.Input
	Deletes []*deletes.File
	// Keys has a schema for each key column, by its id.
	Keys map[int]*iceberg.Schema
	// KeyBudget is the bytes of keys that are held before they spill to disk; 0 means a default.
	KeyBudget int
}

// Resolved is the deleted rows of the inputs that were not skipped.
type Resolved struct {
	// All includes ByPosition.
	All, ByPosition merge.Positions
	// Left are the skipped inputs: they or their delete files cannot be read, so their deleted rows are unknown.
	Left []*merge.InputError
	// Names has the fingerprints of the data files in each position-delete file that names few.
	Names map[deletes.ID][]uint64
	// Spilled is set if the keys of equality deletes went to disk.
	Spilled bool
}

type resolver struct {
	Request
	Resolved
}

// Resolve reads the deletes. An error means that it may be tried again.
func Resolve(ctx context.Context, request Request) (Resolved, error) {
	r := resolver{
		Request:  request,
		Resolved: Resolved{All: merge.Positions{}, ByPosition: merge.Positions{}, Names: map[deletes.ID][]uint64{}},
	}
	if err := r.byPosition(ctx); err != nil {
		return Resolved{}, err
	}
	for path, rows := range r.ByPosition {
		r.All[path] = rows.Clone()
	}
	equality := slices.DeleteFunc(slices.Clone(r.Deletes), func(f *deletes.File) bool { return f.Kind != deletes.Equality })
	for len(equality) > 0 {
		keys := equality[0].Keys
		var same, others []*deletes.File
		for _, f := range equality {
			if slices.Equal(f.Keys, keys) {
				same = append(same, f)
			} else {
				others = append(others, f)
			}
		}
		if err := r.byEquality(ctx, same); err != nil {
			return Resolved{}, err
		}
		equality = others
	}
	return r.Resolved, nil
}

// Leaves reports whether an input was skipped, and so is among Left.
func (r Resolved) Leaves(input merge.Input) bool {
	return slices.ContainsFunc(r.Left, func(left *merge.InputError) bool { return left.Path == input.Path })
}

// skipInputsOf leaves out the inputs that an unreadable delete file may apply to. It returns any other error.
func (r *resolver) skipInputsOf(f *deletes.File, err error) error {
	cause, fileAtFault := errors.AsType[*merge.InputError](err)
	if !fileAtFault {
		return err
	}
	for _, input := range r.Inputs {
		if mayApply(f, input) && !r.Leaves(input) {
			r.Left = append(r.Left, &merge.InputError{Path: input.Path, Delete: f.Path, Err: cause.Err})
		}
	}
	return nil
}

func mayApply(f *deletes.File, input merge.Input) bool {
	if f.Kind == deletes.Equality {
		return input.Sequence < f.Sequence
	}
	inScope := f.Target == "" || f.Target == input.Path
	return inScope && input.Sequence <= f.Sequence
}

func asInput(f *deletes.File) merge.Input {
	return merge.Input{Path: f.Path, Size: f.Size, Rows: f.Rows, Format: f.Format}
}
