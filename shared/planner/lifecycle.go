package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/binpack"
	"sinter/shared/lifecycle"
	"sinter/shared/merge"
	"sinter/shared/partition"
	"sinter/shared/work"
)

// judge reports whether a file may hold expired rows, and whether it holds no others.
func (s *scan) judge(file iceberg.DataFile, in partition.Partition) (some, all bool) {
	t, _ := s.table.Metadata.CurrentSchema().FindTypeByID(s.Expire.Field)
	verdict, timeless := s.Expire.Judge(t, s.specs[in.Spec], in, file)
	s.evidence.Add(*s.Expire, t, s.specs[in.Spec], in, file)
	s.timeless = s.timeless.Plus(timeless)
	if verdict == lifecycle.Mixed && s.Examined(file.FilePath()) {
		return false, false
	}
	return verdict != lifecycle.NoneExpired, verdict == lifecycle.AllExpired
}

// expiries plans, for each partition, the files to drop unread and the files to rewrite without their expired rows.
// Drops are sure to make progress, so they come first in a round that is cut short.
func (s *scan) expiries(common work.Plan) (_ []work.Plan, err error) {
	var drops, rewrites []work.Plan
	common.Expire = s.Expire
	for _, key := range slices.Sorted(maps.Keys(s.partitions)) {
		plan := s.inPartition(common, key)
		expired, mixed := s.splitByAge(s.partitions[key].files)
		if len(expired) > 0 {
			drop := plan
			drop.Unread = true
			drop.Inputs = expired
			drops = append(drops, drop)
		}
		slices.SortStableFunc(mixed, func(a, b merge.Input) int { return cmp.Compare(a.Sequence, b.Sequence) })
		for len(mixed) > 0 {
			n := fitInChunk(mixed, s.Options.ChunkBytes)
			plan.Inputs = mixed[:n]
			mixed = mixed[n:]
			plan.Deletes = s.claim(plan.Inputs, s.applying)
			plan.Keys, err = s.keyColumns(plan.Deletes)
			if err != nil {
				return nil, err
			}
			rewrites = append(rewrites, plan)
		}
	}
	return append(drops, rewrites...), nil
}

// splitByAge separates the files that hold only expired rows from the rest.
func (s *scan) splitByAge(files []merge.Input) (expired, mixed []merge.Input) {
	for _, file := range files {
		if s.expired[file.Path] {
			expired = append(expired, file)
		} else {
			mixed = append(mixed, file)
		}
	}
	return expired, mixed
}

// fitInChunk returns how many of the first files one chunk takes: at least one.
func fitInChunk(files []merge.Input, chunkBytes int64) int {
	n := 1
	bytes := files[0].Size
	for n < min(len(files), binpack.ChunkFiles) && bytes+files[n].Size <= chunkBytes {
		bytes += files[n].Size
		n++
	}
	return n
}
