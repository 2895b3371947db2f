// Package rewrite runs the plan of one file group: it applies deletes while it merges,
// sorts or ages data files, or merges or converts the deletes of files that stay.
package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sinter/shared/binpack"
	"sinter/shared/deletes"
	"sinter/shared/job"
	"sinter/shared/merge"
	"sinter/shared/objects"
	"sinter/shared/rowdeletes"
	"sinter/shared/work"
)

// Outcome is a file group that has run.
type Outcome struct {
	work.Result
	Trail work.Trail
	// Left are the skipped files, which could not be read.
	Left        []*merge.InputError
	SplicedRows int64
	// These are as in merge.Result.
	StreamedRows     int64
	Spilled, Spooled bool
	CopiedPages      int
	// SpilledKeys is set if the keys of equality deletes went to disk.
	SpilledKeys bool
	Aged        job.Aged
}

// Runner runs plans.
type Runner struct {
	Store objects.Store
	// Name starts the name of every new file, and must never have been used.
	Name   string
	Limits Limits
	// KeyBudget, unless it is 0, takes the place of the one in Limits.
	KeyBudget int
	// Work, unless it is nil, gets the record of a traced sort, at Shuffle.
	Work    objects.Store
	Shuffle string
}

// Run writes a file group's new files. An error means that it may be tried again under another name.
func (r Runner) Run(ctx context.Context, plan work.Plan) (Outcome, error) {
	if len(plan.Others) > 0 {
		return Outcome{}, errors.New("the plan has several file groups; run each of its Groups")
	}
	if plan.Unread {
		plan.Dropped = plan.Before().Rows
		return Outcome{Result: work.Result{Base: plan.Base, Rewrite: plan.Rewrite}, Aged: job.Aged{Expired: plan.Dropped}}, nil
	}
	resolved, err := r.resolve(ctx, plan)
	if err != nil {
		return Outcome{}, err
	}
	o := Outcome{Result: work.Result{Base: plan.Base, Rewrite: plan.Rewrite}, Left: resolved.Left, SpilledKeys: resolved.Spilled}
	o.Deletes = make([]*deletes.File, len(plan.Deletes))
	for i, f := range plan.Deletes {
		o.Deletes[i] = new(*f)
		o.Deletes[i].Names = resolved.Names[f.ID]
	}
	if plan.Expire != nil {
		plan.Inputs, err = r.expire(ctx, plan, resolved, &o)
		if err != nil {
			return Outcome{}, err
		}
	}
	files := 0
	newName := func(suffix string) string {
		files++
		return fmt.Sprintf("%s-%05d%s", r.Name, files, suffix)
	}
	newLocation := func(suffix string) string { return plan.Layout.Location(plan.PartitionPath, newName(suffix)) }
	if len(plan.Kept) > 0 {
		err = r.mergeDeletes(ctx, plan, resolved, newLocation, &o)
	} else {
		err = r.mergeData(ctx, plan, resolved, newName, &o)
	}
	return o, err
}

func (r Runner) resolve(ctx context.Context, plan work.Plan) (rowdeletes.Resolved, error) {
	return rowdeletes.Resolve(ctx, rowdeletes.Request{
		Store:     r.Store,
		Table:     plan.Table,
		Inputs:    slices.Concat(plan.Inputs, plan.Kept),
		Deletes:   plan.Deletes,
		Keys:      plan.Keys,
		KeyBudget: cmp.Or(r.KeyBudget, r.Limits.KeyBudget),
	})
}

// mergeData rewrites the inputs without their deleted rows. A spare file that turns out to have none stays.
func (r Runner) mergeData(ctx context.Context, plan work.Plan, resolved rowdeletes.Resolved, newName func(string) string, o *Outcome) error {
	spare := map[string]bool{}
	for _, path := range plan.Spare {
		spare[path] = true
	}
	var inputs []merge.Input
	for _, input := range plan.Inputs {
		switch {
		case resolved.Leaves(input):
		case resolved.All.Count(input.Path) == 0 && spare[input.Path]:
			o.Kept = append(o.Kept, input)
		default:
			inputs = append(inputs, input)
		}
	}
	suffix := ".parquet"
	if plan.Order != nil {
		suffix = plan.Order.Suffix(plan.Table.Schema)
	}
	if plan.Final {
		suffix = binpack.FinalMark + suffix
	}
	request := merge.Request{
		Store:        r.Store,
		Table:        plan.Table,
		Sizing:       plan.Sizing,
		Inputs:       inputs,
		Deleted:      resolved.All,
		Order:        plan.Order,
		Reencode:     plan.Reencode,
		SortBudget:   r.Limits.SortBudget,
		StreamBudget: r.Limits.StreamBudget,
		ReaderBudget: r.Limits.ReaderBudget,
		SpliceRows:   r.Limits.SpliceRows,
		NewLocation:  func() string { return plan.Layout.Location(plan.PartitionPath, newName(suffix)) },
	}
	if plan.Move != nil {
		if err := addSplit(&request, plan, newName, suffix); err != nil {
			return err
		}
	}
	if plan.Traced {
		request.ShuffleStore = r.Work
		request.ShuffleLocation = r.Shuffle
	}
	merged, err := merge.Merge(ctx, request)
	o.Inputs = merged.Merged
	o.Outputs = merged.Outputs
	o.Left = append(o.Left, merged.Left...)
	o.SplicedRows = merged.SplicedRows
	o.CopiedPages = merged.CopiedPages
	o.StreamedRows = merged.StreamedRows
	o.Spilled = merged.Spilled
	o.Spooled = merged.Spooled
	o.Dropped = merged.Dropped
	o.Uncounted = merged.Uncounted
	o.Trail = work.Trail{Moves: merged.Moves, Shuffle: merged.Shuffle, Dropped: resolved.All, ByPosition: resolved.ByPosition, Recounted: merged.Recounted}
	return err
}
