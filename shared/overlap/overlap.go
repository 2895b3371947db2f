// Package overlap picks the files of a partition to sort together, by how much their key ranges overlap. It does no I/O.
package overlap

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"sinter/shared/binpack"
	"sinter/shared/binpack/datafile"
)

// File is a data file and the keys around its rows. Two that only share an end do not overlap.
type File struct {
	datafile.Input
	First, Last string
	// Forced files are rewritten even if they are well placed.
	Forced bool
}

func byKeys(a, b File) int {
	return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Last, b.Last), cmp.Compare(a.Path, b.Path))
}

// Depth returns the most files that overlap at one key.
func Depth(files []File) (depth int) {
	var open []string // the sorted ends of the files that are still open
	for _, f := range slices.SortedFunc(slices.Values(files), byKeys) {
		for len(open) > 0 && open[0] <= f.First {
			open = open[1:]
		}
		i, _ := slices.BinarySearch(open, f.Last)
		open = slices.Insert(open, i, f.Last)
		depth = max(depth, len(open))
	}
	return depth
}

// Pick returns chunks whose sorting brings the depth down to maxDepth, or towards it if more is set.
// Each one sorts files that overlap, or are forced, so that repeated rounds come to rest.
func Pick(files []File, maxDepth int, chunkBytes int64) (chunks [][]File, more bool) {
	anySize := func([]File, int64) bool { return true }
	fitsInChunk := func(open []File, bytes int64) bool {
		withinLimits := len(open) < binpack.ChunkFiles && bytes <= chunkBytes
		return len(open) < 2 || withinLimits
	}
	pointless := func(step []File) bool { return len(step) == 1 && !step[0].Forced }
	for _, cluster := range connected(files, anySize) {
		for _, picked := range connected(toRewrite(cluster, maxDepth), anySize) {
			steps := connected(picked, fitsInChunk)
			if len(steps) > 1 {
				more = true
			}
			chunks = append(chunks, slices.DeleteFunc(steps, pointless)...)
		}
	}
	return chunks, more
}

// connected splits files, in key order, wherever the next overlaps none of the open ones, or does not fit.
func connected(files []File, fits func(open []File, bytes int64) bool) (groups [][]File) {
	var last string
	var bytes int64
	for _, f := range slices.SortedFunc(slices.Values(files), byKeys) {
		if n := len(groups); n == 0 || f.First >= last || !fits(groups[n-1], bytes+f.Size) {
			groups = append(groups, nil)
			last = ""
			bytes = 0
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], f)
		last = max(last, f.Last)
		bytes += f.Size
	}
	return groups
}

// toRewrite returns the files to rewrite in a cluster. A layer is the files of one commit. It takes the smallest
// until one more fits on the rest, and then any that is no larger than those together, so that a row is
// rewritten about once each time that its layer doubles.
func toRewrite(cluster []File, maxDepth int) []File {
	if Depth(cluster) <= maxDepth {
		return slices.DeleteFunc(cluster, func(f File) bool { return !f.Forced })
	}
	sizes := map[int64]int64{}
	for _, f := range cluster {
		sizes[f.Sequence] += f.Size
	}
	layers := slices.SortedFunc(maps.Keys(sizes), func(a, b int64) int {
		return cmp.Or(cmp.Compare(sizes[a], sizes[b]), cmp.Compare(b, a))
	})
	rank := map[int64]int{}
	for i, layer := range layers {
		rank[layer] = i
	}
	isTaken := func(f File, layersTaken int) bool { return f.Forced || rank[f.Sequence] < layersTaken }
	taken := sort.Search(len(layers), func(n int) bool {
		rest := slices.DeleteFunc(slices.Clone(cluster), func(f File) bool { return isTaken(f, n) })
		return Depth(rest) < maxDepth
	})
	var bytes int64
	for i, layer := range layers {
		if i >= taken && sizes[layer] > bytes {
			break
		}
		bytes += sizes[layer]
		taken = max(taken, i+1)
	}
	return slices.DeleteFunc(slices.Clone(cluster), func(f File) bool { return !isTaken(f, taken) })
}
