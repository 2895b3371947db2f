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
		c, plan := s.partitions[key], s.inPartition(common, key)
		whole := plan
		whole.Unread, whole.Inputs = true, slices.DeleteFunc(slices.Clone(c.files), func(input merge.Input) bool { return !s.expired[input.Path] })
		if len(whole.Inputs) > 0 {
			drops = append(drops, whole)
		}
		mixed := slices.DeleteFunc(c.files, func(input merge.Input) bool { return s.expired[input.Path] })
		slices.SortStableFunc(mixed, func(a, b merge.Input) int { return cmp.Compare(a.Sequence, b.Sequence) })
		for len(mixed) > 0 {
			n, bytes := 1, mixed[0].Size
			for ; n < min(len(mixed), binpack.ChunkFiles) && bytes+mixed[n].Size <= s.Options.ChunkBytes; n++ {
				bytes += mixed[n].Size
			}
			plan.Inputs, mixed = mixed[:n], mixed[n:]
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
