package planner

import (
	"cmp"
	"maps"
	"slices"

	"sinter/shared/deletes"
	"sinter/shared/merge"
	"sinter/shared/partition"
	"sinter/shared/work"
)

const (
	// chunkRows bounds the bitmaps of a conversion's chunk to some 60 MB.
	chunkRows = 250_000_000
	// wideRound is the number of chunks from which on each takes more files. It reads only their keys.
	wideRound = 200
)

func isEquality(f *deletes.File) bool { return f.Kind == deletes.Equality }

func (s *scan) equalityDeletes() []*deletes.File {
	return slices.DeleteFunc(slices.Clone(s.deletes.Files), func(f *deletes.File) bool { return !isEquality(f) })
}

// conversions plans the chunks that turn equality deletes into positions. A delete can be retired only
// if one commit covers every file that it reaches, so those for which no round can do that are left.
func (s *scan) conversions(common work.Plan) ([]work.Plan, error) {
	wanted := map[*deletes.File]bool{}
	for _, f := range s.equalityDeletes() {
		if s.ConvertThrough > 0 && f.Sequence > s.ConvertThrough {
			continue
		}
		inScope := s.sawAll(f) && (f.Global || s.covers(f.Partition.Key()))
		wanted[f] = inScope && s.reach[f].kept == s.reach[f].files && s.specs[f.Partition.Spec].Unwritable() == ""
	}
	plans, whole := s.fitConversions(common, wanted)
	if !whole {
		maps.DeleteFunc(wanted, func(f *deletes.File, _ bool) bool { return f.Global })
		plans, _ = s.fitConversions(common, wanted)
		s.unfinished = true
	}
	retired := map[*deletes.File]bool{}
	for i := range plans {
		keys, err := s.keyColumns(plans[i].Deletes)
		if err != nil {
			return nil, err
		}
		plans[i].Keys = keys
		for _, f := range plans[i].Deletes {
			if isEquality(f) {
				retired[f] = true
			}
		}
	}
	dead := partition.Set{}
	for f, ok := range wanted {
		if ok && s.reach[f].files == 0 {
			retired[f] = true
			dead.Add(f.Partition)
		}
	}
	s.converted = len(retired)
	for _, key := range slices.Sorted(maps.Keys(dead)) {
		common.Tidy = append(common.Tidy, dead[key])
	}
	if common.Tidy != nil {
		common.Partition = common.Tidy[0]
		plans = append(plans, common)
	}
	return plans, nil
}

// fitConversions takes whole partitions for as long as the round has room, and reports whether that was all of them.
func (s *scan) fitConversions(common work.Plan, wanted map[*deletes.File]bool) (plans []work.Plan, whole bool) {
	var bytes int64
	for _, c := range s.partitions {
		for _, input := range c.files {
			bytes += input.Size
		}
	}
	chunkBytes := min(max(s.Options.ChunkBytes, bytes/wideRound), oversizedChunks*s.Options.ChunkBytes)
	whole = true
	var listed int
	for _, key := range s.longestWaitingFirst(wanted) {
		chunks := s.convertPartition(s.inPartition(common, key), wanted, chunkBytes)
		more := 0
		for _, c := range chunks {
			more += len(c.Deletes)
		}
		// One chunk is kept free for the deletes that are dead already.
		if len(plans)+len(chunks) >= roundChunks || listed+more > roundDeletes {
			whole = false
			continue
		}
		listed += more
		plans = append(plans, chunks...)
	}
	return plans, whole
}

// longestWaitingFirst orders the partitions by their oldest delete, so that one which a round leaves is in the next.
func (s *scan) longestWaitingFirst(wanted map[*deletes.File]bool) []partition.Key {
	oldest := map[partition.Key]int64{}
	for f, ok := range wanted {
		key := f.Partition.Key()
		if earlier, seen := oldest[key]; ok && (!seen || f.Sequence < earlier) {
			oldest[key] = f.Sequence
		}
	}
	return slices.SortedFunc(maps.Keys(s.partitions), func(a, b partition.Key) int {
		return cmp.Or(cmp.Compare(oldest[a], oldest[b]), cmp.Compare(a, b))
	})
}

func (s *scan) convertPartition(plan work.Plan, wanted map[*deletes.File]bool, chunkBytes int64) (plans []work.Plan) {
	// A new delete file takes the place of the data file's own. A vector has to hold the shared ones' rows too.
	sources := func(input merge.Input) []*deletes.File {
		return slices.DeleteFunc(s.applying(input), func(f *deletes.File) bool {
			if isEquality(f) {
				return !wanted[f]
			}
			return f.Target == "" && plan.Base.FormatVersion < 3
		})
	}
	files := slices.DeleteFunc(slices.Clone(s.partitions[plan.Partition.Key()].files), func(input merge.Input) bool {
		return !slices.ContainsFunc(sources(input), isEquality)
	})
	for len(files) > 0 {
		n := fitInConversion(files, chunkBytes)
		plan.Kept = files[:n]
		plan.Deletes = s.claim(plan.Kept, sources)
		plans = append(plans, plan)
		files = files[n:]
	}
	return plans
}

// fitInConversion returns how many of the first files one chunk takes: at least one.
func fitInConversion(files []merge.Input, chunkBytes int64) int {
	most := min(fitInChunk(files, chunkBytes), chunkTargets)
	var rows int64
	for n, f := range files[:most] {
		rows += f.Rows
		if n > 0 && rows > chunkRows {
			return n
		}
	}
	return most
}
