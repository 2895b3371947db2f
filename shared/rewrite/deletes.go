package rewrite

import (
	"context"
	"math"
	"slices"

	"sinter/shared/deletes"
	"sinter/shared/merge"
	"sinter/shared/rowdeletes"
	"sinter/shared/work"
)

// mergeDeletes names all deleted rows of each kept file in one position-delete file or vector.
// A conversion passes over the files in which the equality deletes found no further row.
func (r Runner) mergeDeletes(ctx context.Context, plan work.Plan, resolved rowdeletes.Resolved, newLocation func(string) string, o *Outcome) (err error) {
	o.Kept = slices.DeleteFunc(slices.Clone(plan.Kept), resolved.Leaves)
	rows := merge.Positions{}
	ages := map[string]ageRange{}
	for _, input := range o.Kept {
		if plan.Converts && resolved.All.Count(input.Path) == resolved.ByPosition.Count(input.Path) {
			continue
		}
		rows[input.Path] = resolved.All.Of(input.Path)
		ages[input.Path] = agesOf(o.Deletes, input)
	}
	if plan.Base.FormatVersion >= 3 {
		o.NewDeletes, err = rowdeletes.WriteVectors(ctx, r.Store, rows, newLocation("-deletes.puffin"))
	} else {
		o.NewDeletes, err = rowdeletes.WritePositions(ctx, r.Store, plan.Table.Properties, rows, func(target string) string {
			return newLocation(deletes.MergedSuffix(ages[target].oldest))
		})
	}
	// With the highest number of its sources, a new file fails any rewrite of Java's that has not applied them all.
	for i, written := range o.NewDeletes {
		o.NewDeletes[i].Sequence = new(ages[written.Target].newest)
	}
	return err
}

// ageRange is the sequence numbers of a data file's first and last delete.
type ageRange struct{ oldest, newest int64 }

func agesOf(files []*deletes.File, input merge.Input) ageRange {
	ages := ageRange{oldest: math.MaxInt64}
	for _, f := range files {
		if mayName(f, input) {
			ages.oldest = min(ages.oldest, f.Since())
			ages.newest = max(ages.newest, f.Sequence)
		}
	}
	return ages
}

// mayName reports whether a delete file can hold rows of a data file.
func mayName(f *deletes.File, input merge.Input) bool {
	switch {
	case f.Kind == deletes.Equality:
		return f.Sequence > input.Sequence
	case f.Target != "":
		return f.Target == input.Path
	}
	return f.Names == nil || slices.Contains(f.Names, deletes.Fingerprint(input.Path))
}
