package planner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"

	"sinter/shared/binpack"
	"sinter/shared/deletes"
	"sinter/shared/merge"
	"sinter/shared/partition"
	"sinter/shared/work"
)

// chunkTargets bounds the files whose position deletes one chunk merges.
const chunkTargets = 1000

// chunk is a plan on its way into a round.
type chunk struct {
	work.Plan
	benefit float64
	// resizes is set if the sizes of its files alone make it worthwhile.
	resizes bool
}

// chunks turns what the scan kept into plans, best first.
func (s *scan) chunks(ctx context.Context, common work.Plan) (plans []work.Plan, err error) {
	if s.Convert {
		return s.conversions(common)
	}
	inUse, err := s.partitionsInUse(ctx)
	if err != nil {
		return nil, err
	}
	pressed := s.pressure()
	var all []chunk
	for _, key := range slices.Sorted(maps.Keys(s.partitions)) {
		files := s.partitions[key].files
		if _, held := inUse[key]; held {
			s.waiting.add(binpack.ForWriters, len(files), time.Time{})
			continue
		}
		plan := s.inPartition(common, key)
		var rewrites []chunk
		if s.Order != nil {
			rewrites, files, err = s.sortOverlapping(ctx, plan, files)
			if err != nil {
				return nil, err
			}
		}
		packed, rest := s.rewrites(plan, files, pressed(key))
		rewrites = append(rewrites, packed...)
		all = append(all, rewrites...)
		if plan.Base.FormatVersion == 2 { // version 3 has one vector for each file
			all = append(all, s.deleteMerges(plan, rest, pressed(key))...)
		}
	}
	slices.SortStableFunc(all, func(a, b chunk) int { return cmp.Compare(b.benefit, a.benefit) })
	if tidy := s.deadPartitions(all, pressed); len(tidy) > 0 {
		common.Partition = tidy[0]
		common.Tidy = tidy
		plans = append(plans, common)
	}
	for _, c := range all {
		c.Spare = s.spare(c)
		c.Keys, err = s.keyColumns(c.Deletes)
		if err != nil {
			return nil, err
		}
		plans = append(plans, c.Plan)
	}
	return plans, nil
}

func (s *scan) inPartition(plan work.Plan, key partition.Key) work.Plan {
	c := s.partitions[key]
	plan.Partition = c.partition
	plan.PartitionPath = c.path
	plan.Table.Constants = s.specs[c.partition.Spec].Constants(c.partition)
	return plan
}

// pressure tells which partitions have so many deletes that their cheap work should not wait.
func (s *scan) pressure() func(partition.Key) bool {
	const everywhere partition.Key = ""
	files := map[partition.Key]int{}
	keys := map[partition.Key]int64{}
	for _, f := range s.deletes.Files {
		if s.awaitsConversion(f) {
			continue
		}
		key := f.Partition.Key()
		if f.Global {
			key = everywhere
		}
		files[key]++
		if f.Kind == deletes.Equality {
			keys[key] += f.Rows
		}
	}
	return func(key partition.Key) bool {
		return s.Options.Pressed(files[key]+files[everywhere], keys[key]+keys[everywhere])
	}
}

func (s *scan) applying(input merge.Input) []*deletes.File {
	return deletes.Effective(s.deletes.Reaching(s.kept[input.Path]))
}

// rewrites packs a partition's files, and returns those that are in no chunk.
func (s *scan) rewrites(plan work.Plan, inputs []merge.Input, pressed bool) (chunks []chunk, rest []merge.Input) {
	files := make([]binpack.File, len(inputs))
	for i, input := range inputs {
		files[i] = s.weigh(input, s.applying(input))
	}
	files, plan.Final = s.choose(s.partitions[plan.Partition.Key()], files, pressed)
	packed := map[string]bool{}
	for _, group := range s.packing().Pack(files, false) {
		plan.Inputs = group.Files
		plan.Deletes = s.claim(group.Files, s.applying)
		chunks = append(chunks, chunk{plan, s.Options.Benefit(len(plan.Inputs)+len(plan.Deletes), group.Bytes), group.Resizes})
		for _, input := range group.Files {
			packed[input.Path] = true
		}
	}
	return chunks, slices.DeleteFunc(inputs, func(input merge.Input) bool { return packed[input.Path] })
}

// claim returns the distinct deletes of a chunk's files, and counts them as planned.
func (s *scan) claim(inputs []merge.Input, of func(merge.Input) []*deletes.File) (files []*deletes.File) {
	seen := map[*deletes.File]bool{}
	for _, input := range inputs {
		for _, f := range of(input) {
			s.reach[f].planned++
			if !seen[f] {
				seen[f] = true
				files = append(files, f)
			}
		}
	}
	return files
}

// mayMergeDeletes reports whether a file has several position-delete files, or shares one.
func mayMergeDeletes(applying []*deletes.File) bool {
	var count int
	for _, f := range applying {
		if f.Kind != deletes.Positions {
			continue
		}
		count++
		if count > 1 || f.Target == "" {
			return true
		}
	}
	return false
}

// deleteMerges is the cheap step for files that stay: each ends up with one position-delete file of its own.
func (s *scan) deleteMerges(plan work.Plan, inputs []merge.Input, pressed bool) (chunks []chunk) {
	// A source that would outlive the round is left alone.
	sources := func(input merge.Input) []*deletes.File {
		return slices.DeleteFunc(s.applying(input), func(f *deletes.File) bool {
			return f.Kind != deletes.Positions || s.reach[f].kept < s.reach[f].files
		})
	}
	var most int
	inputs = slices.DeleteFunc(inputs, func(input merge.Input) bool {
		own := sources(input)
		most = max(most, len(own))
		return !mayMergeDeletes(own)
	})
	enough := most >= s.Options.MinInputFiles || pressed
	if most < 2 || !enough {
		return nil
	}
	for targets := range slices.Chunk(inputs, chunkTargets) {
		plan.Kept = targets
		plan.Deletes = s.claim(targets, sources)
		var bytes int64
		for _, f := range plan.Deletes {
			bytes += f.Size
		}
		chunks = append(chunks, chunk{Plan: plan, benefit: s.Options.Benefit(len(plan.Deletes), bytes)})
	}
	return chunks
}

// spare returns the inputs that are there only for deletes that may miss them,
// and whose deletes this round can retire whether they are rewritten or not.
func (s *scan) spare(c chunk) (paths []string) {
	if c.Forced || s.Options.Progress == binpack.Partial { // the proof must be whole in one commit
		return nil
	}
	needsRewrite := func(f *deletes.File) bool {
		return f.Target != "" || !s.sawAll(f) || s.reach[f].planned < s.reach[f].files
	}
	for _, input := range c.Inputs {
		applying := s.applying(input)
		thereForSize := c.resizes && s.Options.IsCandidate(input.Size, input.Rows)
		if len(applying) > 0 && !thereForSize && !slices.ContainsFunc(applying, needsRewrite) {
			paths = append(paths, input.Path)
		}
	}
	return paths
}

// deadPartitions returns those that have delete files which reach nothing, and no chunk whose commit would remove them.
func (s *scan) deadPartitions(chunks []chunk, pressed func(partition.Key) bool) []partition.Partition {
	if s.where != nil {
		return nil
	}
	dead := partition.Set{}
	worthACommit := s.Eager || len(chunks) > 0
	for _, f := range s.deletes.Files {
		key := f.Partition.Key()
		reachesNothing := s.reach[f].files == 0 && s.covers(key) && s.sawAll(f)
		goesWithAnyChunk := f.Global && len(chunks) > 0
		if !reachesNothing || goesWithAnyChunk || s.specs[f.Partition.Spec].Unwritable() != "" {
			continue
		}
		dead.Add(f.Partition)
		if pressed(key) || s.agesFrom(f) <= s.AgedThrough {
			worthACommit = true
		}
	}
	for _, c := range chunks {
		delete(dead, c.Partition.Key())
	}
	if !worthACommit {
		return nil
	}
	return slices.Collect(maps.Values(dead))
}

func (s *scan) keyColumns(files []*deletes.File) (columns map[int]*iceberg.Schema, err error) {
	columns = map[int]*iceberg.Schema{}
	for _, f := range files {
		for _, id := range f.Keys {
			if columns[id] != nil {
				continue
			}
			columns[id], err = s.deletes.KeyColumn(id)
			if err != nil {
				return nil, fmt.Errorf("the key column %d of %s: %w", id, f.Path, err)
			}
		}
	}
	return columns, nil
}
