package rewrite

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/job"
	"sinter/shared/lifecycle"
	"sinter/shared/merge"
	"sinter/shared/merge/column"
	"sinter/shared/prefetch"
	"sinter/shared/rowdeletes"
	"sinter/shared/work"
)

const concurrentScans = 8

// ageScan counts the live rows of one input by what their times say, and has the positions of the expired ones.
type ageScan struct {
	input   merge.Input
	expired merge.Positions
	job.Aged
	err error
}

// Preview counts what a lifecycle plan would remove. It reads only the time column and the deletes.
func (r Runner) Preview(ctx context.Context, plan work.Plan) (job.Aged, error) {
	if plan.Unread {
		return job.Aged{Expired: plan.Before().Rows}, nil
	}
	resolved, err := r.resolve(ctx, plan)
	if err != nil {
		return job.Aged{}, err
	}
	var o Outcome
	if _, err := r.expire(ctx, plan, resolved, &o); err != nil {
		return o.Aged, err
	}
	if skipped := slices.Concat(resolved.Left, o.Left); len(skipped) > 0 {
		return o.Aged, skipped[0]
	}
	return o.Aged, nil
}

// expire adds the expired rows to those that are deleted, and returns the inputs that have any.
func (r Runner) expire(ctx context.Context, plan work.Plan, resolved rowdeletes.Resolved, o *Outcome) (touched []merge.Input, _ error) {
	pruned, err := iceberg.PruneColumns(plan.Table.Schema, map[int]iceberg.Void{plan.Expire.Field: {}}, false)
	if err != nil {
		return nil, err
	}
	scanner, err := merge.NewScanner(r.Store, plan.Table, pruned)
	if err != nil {
		return nil, err
	}
	inputs := slices.DeleteFunc(slices.Clone(plan.Inputs), resolved.Leaves)
	for _, input := range inputs {
		resolved.All.Of(input.Path) // the scans only read the map
	}
	scan := func(input merge.Input) ageScan {
		a := ageScan{input: input, expired: merge.Positions{}}
		a.err = a.scan(ctx, scanner, *plan.Expire, resolved.All)
		return a
	}
	var found []ageScan
	for a := range prefetch.Ordered(ctx, slices.Values(inputs), concurrentScans, scan) {
		if left, fileAtFault := errors.AsType[*merge.InputError](a.err); fileAtFault {
			o.Left = append(o.Left, left)
			continue
		}
		if a.err != nil {
			return nil, a.err
		}
		o.Aged = o.Aged.Plus(a.Aged)
		found = append(found, a)
	}
	for _, a := range found {
		if a.Expired > 0 {
			resolved.All[a.input.Path].Or(a.expired[a.input.Path])
			touched = append(touched, a.input)
		}
	}
	return touched, ctx.Err()
}

func (a *ageScan) scan(ctx context.Context, scanner *merge.Scanner, rule lifecycle.Rule, deleted merge.Positions) error {
	scan, err := scanner.Open(ctx, a.input)
	if err != nil {
		return err
	}
	t := &scanner.Types[0]
	gone := deleted[a.input.Path]
	expired := a.expired.Of(a.input.Path)
	var scratch []byte
	return scan.Read(ctx, nil, func(first int64, columns []column.Vector) error {
		cursor := column.Cursor{Vector: columns[0]}
		for position := uint64(first); position < uint64(first)+uint64(cursor.Entries); position++ {
			value := cursor.Peek(t)
			scratch = cursor.Next(t, scratch[:0])
			if gone.Contains(position) {
				continue
			}
			switch rule.Of(value) {
			case lifecycle.Expired:
				expired.Add(position)
				a.Expired++
			case lifecycle.Current:
				a.Current++
			case lifecycle.Null:
				a.Null++
			case lifecycle.Unparseable:
				a.Unparseable++
			}
		}
		return nil
	})
}
