package compact

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sinter/shared/flow/jobs"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/merge"
	"sinter/shared/partition"
	"sinter/shared/prefetch"
	"sinter/shared/rewrite"
	"sinter/shared/work"
)

// verdict is what came of the file groups of a chunk.
type verdict struct {
	ready   []ran
	skipped []job.Leftover
	aged    job.Aged
	// left are the files that could not be read. The lists of paths are for later rounds to leave out too.
	left                       []*merge.InputError
	examined, hopeless, halves []string
}

func judge(done []ran) (v verdict) {
	for _, g := range done {
		v.add(g)
	}
	return v
}

func (v *verdict) add(g ran) {
	v.left = append(v.left, g.Left...)
	examines := g.plan.Expire != nil && !g.plan.Unread
	if examines {
		v.examined = append(v.examined, examined(g.plan, g.Result)...)
	}
	switch {
	case examines && len(g.Inputs) == 0:
		v.skip(g, "")
	case improves(g.plan, g.Rewrite):
		g.Expired = g.Aged.Expired
		v.ready = append(v.ready, g)
		v.aged = v.aged.Plus(g.Aged)
		if g.plan.Cut && g.plan.Order != nil {
			// Halves that were sorted apart overlap, and the next round would put them in one file group again.
			v.halves = append(v.halves, written(g.Result)...)
		}
	case len(g.Left) > 0:
		v.skip(g, "")
	default:
		v.skip(g, "rewriting gave no better files")
		v.hopeless = append(v.hopeless, jobs.Paths(g.Inputs)...) // planning it again would only repeat the work
	}
}

func (v *verdict) skip(g ran, note string) {
	v.skipped = append(v.skipped, leftover(g, job.Skipped, note))
	g.Aged.Expired = 0
	v.aged = v.aged.Plus(g.Aged)
}

func leftover(g ran, state job.State, note string) job.Leftover {
	return job.Leftover{State: state, Partition: g.plan.PartitionPath, Before: g.plan.Read(), Note: note}
}

// improves keeps a no-op from being committed, and so from causing another round.
func improves(plan work.Plan, r work.Rewrite) bool {
	if len(r.Inputs) == 0 || len(r.Deletes) > 0 { // the commit finds out whether a delete file can go
		return len(r.Inputs)+len(r.Kept)+len(r.Tidy) > 0
	}
	wasOversized := slices.ContainsFunc(r.Inputs, func(input merge.Input) bool { return input.Size > plan.Sizing.Max })
	isOversized := slices.ContainsFunc(r.Outputs, func(output merge.Output) bool { return output.Size > plan.Sizing.Max })
	shrank := wasOversized && !isOversized
	regrouped := len(r.Outputs) != len(r.Inputs) && !splitsInVain(plan.Sizing, r)
	return plan.Forced || plan.Expire != nil || regrouped || shrank
}

// splitsInVain is true where footers keep files over the largest size. Their parts would be merged and split without end.
func splitsInVain(sizing merge.Sizing, r work.Rewrite) bool {
	someFit := slices.ContainsFunc(r.Outputs, func(output merge.Output) bool { return output.Size <= sizing.Max })
	before, after := r.Before().Bytes, r.After().Bytes
	return len(r.Outputs) > len(r.Inputs) && !someFit && after > before+before/4
}

// examined returns the files that later rounds of a lifecycle run need not read, whatever their metadata says.
func examined(plan work.Plan, result work.Result) (names []string) {
	for _, path := range slices.Concat(jobs.Paths(plan.Inputs), written(result)) {
		names = append(names, ledger.Examined(path))
	}
	return names
}

func written(result work.Result) (paths []string) {
	for _, output := range result.Outputs {
		paths = append(paths, output.Path)
	}
	return paths
}

// setAside stores the files that later rounds are to leave out.
func (a *attempt) setAside(ctx context.Context, v verdict) error {
	var unreadable, unmovable []string
	for _, file := range v.left {
		if errors.Is(file, partition.ErrNoPartition) { // it can still be compacted where it is
			unmovable = append(unmovable, work.Unmoved(file.Path))
		} else {
			unreadable = append(unreadable, file.Path)
		}
	}
	if err := a.Ledger.SetAsideSound(ctx, a.Table, a.name()+"-unmoved", a.Now(), unmovable); err != nil {
		return err
	}
	if err := a.Ledger.SetAside(ctx, a.Table, a.name(), a.Now(), unreadable); err != nil {
		return err
	}
	if err := a.Ledger.SetAside(ctx, a.Table, a.name()+"-examined", a.Now(), v.examined); err != nil {
		return err
	}
	if err := a.Ledger.SetAsideSound(ctx, a.Table, a.name()+"-no-gain", a.Now(), v.hopeless); err != nil {
		return err
	}
	return a.Ledger.SetAsideSound(ctx, a.Table, a.name()+"-half", a.Now(), v.halves)
}

// noteLeft counts the files that could not be read.
func (a *attempt) noteLeft(left []*merge.InputError, chunk *job.Chunk) {
	for _, file := range left {
		if !file.Unsupported() {
			chunk.Damaged++
			a.Log.Error("input left out", "table", a.Table, "job", a.Job, "error", file, "cause", file.Err)
		}
		// The note names the first damaged file, or failing that the first file.
		chunk.Left++
		firstDamaged := !file.Unsupported() && chunk.Damaged == 1
		if chunk.Left == 1 || firstDamaged {
			chunk.LeftNote = job.Shorten(file.Error())
		}
	}
	switch {
	case chunk.Damaged > 1:
		chunk.LeftNote += fmt.Sprintf(" (and %d more left out; 'sinter check' names every damaged file)", len(left)-1)
	case len(left) > 1:
		chunk.LeftNote += fmt.Sprintf(" (and %d more left out)", len(left)-1)
	}
}

// storeReady writes the results of the file groups that are to be committed, and enters them in the chunk.
func (a *attempt) storeReady(ctx context.Context, ready []ran, chunk *job.Chunk) error {
	result, trail := ready[0].Result, ready[0].Trail
	for _, g := range ready[1:] {
		result.Others = append(result.Others, g.Rewrite)
		trail.Others = append(trail.Others, g.Trail)
	}
	chunk.State = job.Ready
	chunk.Note = ""
	chunk.Until = a.Now()
	chunk.Partition = work.Label(result.Groups())
	chunk.Before = job.Files{}
	for _, g := range ready {
		chunk.Before = chunk.Before.Plus(g.Before())
		chunk.After = chunk.After.Plus(g.After())
	}
	a.logMerged(ready, chunk)
	movesRows := func(g ran) bool { return len(g.Inputs) > 0 && !g.Unread }
	writeResult := func() error { return a.Work.Result(a.Job, a.Chunk, a.owner).Write(ctx, result) }
	writeTrail := func() error { return a.Work.Trail(a.Job, a.Chunk, a.owner).Write(ctx, trail) }
	if result.Base.FormatVersion > 1 && slices.ContainsFunc(ready, movesRows) {
		// Neither is read until the chunk is recorded as ready, which takes both.
		return prefetch.Together(writeTrail, writeResult)
	}
	return writeResult()
}

// logMerged says what a chunk made, by which of the engine's paths, and what it had to put on disk.
func (a *attempt) logMerged(ready []ran, chunk *job.Chunk) {
	var all rewrite.Outcome
	for _, g := range ready {
		all.SplicedRows += g.SplicedRows
		all.StreamedRows += g.StreamedRows
		all.CopiedPages += g.CopiedPages
		all.Spilled = all.Spilled || g.Spilled
		all.SpilledKeys = all.SpilledKeys || g.SpilledKeys
		all.Spooled = all.Spooled || g.Spooled
	}
	a.Log.Info("chunk merged", "table", a.Table, "job", a.Job, "chunk", a.Chunk,
		"inputs", chunk.Before.Count, "outputs", chunk.After.Count, "rows", chunk.After.Rows,
		"spliced_rows", all.SplicedRows, "streamed_rows", all.StreamedRows, "copied_pages", all.CopiedPages,
		"spilled_sort", all.Spilled, "spilled_keys", all.SpilledKeys, "spilled_columns", all.Spooled)
}
