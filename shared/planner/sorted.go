package planner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"sinter/shared/binpack"
	"sinter/shared/merge"
	"sinter/shared/overlap"
	"sinter/shared/partition"
	"sinter/shared/prefetch"
	"sinter/shared/sortkey"
	"sinter/shared/work"
)

const concurrentFooters = 32

// sorting is what a scan needs to place files in an order.
type sorting struct {
	encoder *sortkey.Encoder
	suffix  string
	orderID int
	// placed has each kept file's range as far as its manifest entry tells.
	placed map[string]overlap.File
}

func (s *scan) startSorting(plan *work.Plan) (err error) {
	m := s.table.Metadata
	s.sorting = sorting{suffix: s.Order.Suffix(m.CurrentSchema()), orderID: s.Order.TableID(m)}
	plan.Order = s.Order
	plan.SortOrderID = s.orderID
	for _, f := range s.Order.Fields {
		plan.Table.SortColumns = append(plan.Table.SortColumns, f.ID)
	}
	s.encoder, err = sortkey.NewEncoder(*s.Order, m.CurrentSchema())
	return err
}

func (s *scan) place(input merge.Input, file iceberg.DataFile) {
	id := s.Order.Fields[0].ID
	t, _ := s.table.Metadata.CurrentSchema().FindTypeByID(id)
	low := partition.Bound(t, file.LowerBoundValues()[id]).Binary(t)
	high := partition.Bound(t, file.UpperBoundValues()[id]).Binary(t)
	nulls, counted := file.NullValueCounts()[id]
	first, last := s.encoder.Span(low, high, nulls > 0 || !counted)
	mustSort := s.Eager && !s.isSorted(file)
	s.placed[input.Path] = overlap.File{
		Input:  input,
		First:  string(first),
		Last:   max(string(first), string(last)),
		Forced: s.Options.RewriteAll || mustSort,
	}
}

// isSorted reports whether sinter wrote a file in this order, or its writer says so.
func (s sorting) isSorted(file iceberg.DataFile) bool {
	declared := s.orderID != 0 && file.SortOrderID() != nil && *file.SortOrderID() == s.orderID
	return declared || strings.HasSuffix(file.FilePath(), s.suffix)
}

// maxDepth is how many files may overlap at one key.
func (s *scan) maxDepth() int {
	if s.Eager {
		return 1
	}
	return max(s.Options.MinInputFiles, 2)
}

// sorts returns the chunks that undo a partition's overlap, and the files that are in none.
func (s *scan) sorts(ctx context.Context, plan work.Plan, inputs []merge.Input) (chunks []chunk, rest []merge.Input, _ error) {
	files := make([]overlap.File, len(inputs))
	for i, input := range inputs {
		files[i] = s.placed[input.Path]
	}
	if overlap.Depth(files) > s.maxDepth() {
		if err := s.readRanges(ctx, files); err != nil {
			return nil, nil, err
		}
	}
	picked, more := overlap.Pick(files, s.maxDepth(), s.Options.ChunkBytes)
	taken := map[string]bool{}
	for _, group := range s.joinSmall(picked) {
		plan.Inputs = nil
		plan.Forced = true
		for _, f := range group {
			plan.Inputs = append(plan.Inputs, f.Input)
			taken[f.Path] = true
		}
		plan.Deletes = s.claim(plan.Inputs, s.applying)
		chunks = append(chunks, chunk{Plan: plan, benefit: float64(overlap.Depth(group)) / float64(max(plan.Before().Bytes, 1))})
	}
	s.unfinished = s.unfinished || more
	return chunks, slices.DeleteFunc(inputs, func(input merge.Input) bool { return taken[input.Path] }), nil
}

// joinSmall joins neighbouring chunks while one of them would give a small file. They are in key order.
func (s *scan) joinSmall(chunks [][]overlap.File) (joined [][]overlap.File) {
	var open int64
	for _, c := range chunks {
		var bytes int64
		for _, f := range c {
			bytes += f.Size
		}
		last := len(joined) - 1
		fits := last >= 0 && open+bytes <= s.Options.ChunkBytes && len(joined[last])+len(c) <= binpack.ChunkFiles
		if fits && min(open, bytes) < s.Options.MinFileSize {
			joined[last] = append(joined[last], c...)
			open += bytes
		} else {
			joined = append(joined, slices.Clip(c))
			open = bytes
		}
	}
	return joined
}

// readRanges replaces the bounds of sinter's own sorted files, which know only the first column, by their exact keys.
func (s *scan) readRanges(ctx context.Context, files []overlap.File) error {
	var own []*overlap.File
	for i := range files {
		if strings.HasSuffix(files[i].Path, s.suffix) {
			own = append(own, &files[i])
		}
	}
	var failure error
	for err := range prefetch.Ordered(ctx, slices.Values(own), concurrentFooters, func(f *overlap.File) error {
		first, last, err := merge.KeyRange(ctx, s.table.Store, f.Input)
		if err == nil {
			f.First, f.Last = string(first), string(last)
		}
		return err
	}) {
		if _, damaged := errors.AsType[*merge.InputError](err); !damaged && failure == nil { // a merge reports the damage
			failure = err
		}
	}
	return errors.Join(failure, ctx.Err())
}
