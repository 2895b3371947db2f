package binpack

import (
	"cmp"
	"path"
	"regexp"
	"slices"
)

// A file joins a merge only if that is this many times its own size, so that a byte is rewritten only a few times on its way to the target.
const (
	writersGrowth = 3
	mergedGrowth  = 4
	// busyGrowth takes the place of mergedGrowth where files come so fast that a tier fills soon.
	busyGrowth = 10
	// finalGrowth is for a quiet partition that has been merged fully before.
	finalGrowth = 2
)

// A file under the target size divided by tiny joins any merge: at 64 KiB, the commit costs more than the file.
const tiny = 2048

// Crowded is how many small files a partition may hold before it is merged with less growth.
const Crowded = 22

// FinalMark is in the name of each file that the full merge of a quiet partition has written.
const FinalMark = "-final"

// mergedName matches the files that a chunk writes: job, chunk, attempt and a count.
var mergedName = regexp.MustCompile(`^\d{8}-\d{6}-\d{3}-[a-z0-9]+-\d+-[a-z0-9]+-\d+(` + FinalMark + `)?`)

// Tiers has files merge only with files of like size.
type Tiers struct {
	// Busy is set for a table with frequent commits, and Spaced if it has had a round lately.
	Busy, Spaced bool
}

// Wait is why small files are left. The values are stored.
type Wait string

// The reasons.
const (
	ForPeers   Wait = "peers"   // too few are of like size, and the partition is not quiet yet
	ForRound   Wait = "round"   // the table is busy, and has had a round lately
	ForGrowth  Wait = "growth"  // the partition has been merged fully, and little has come since
	ForWriters Wait = "writers" // row-level statements are working on the partition
)

// Choice is what tiers make of a partition.
type Choice struct {
	// Files are for Pack: the small ones to merge now, and all that are not small.
	Files []File
	// Left counts the other small ones, unless there is only one in the partition.
	Left int
	Why  Wait
}

// Choose picks the small files of a partition that are worth merging now. It is quiet if it has had no write for some time.
func (t Tiers) Choose(o Options, files []File, quiet bool) (c Choice) {
	var small []File
	// Files that are rewritten anyway for their deletes take small ones along.
	var dueBytes int64
	for _, f := range files {
		switch {
		case o.Due(f):
			dueBytes += f.Size
		case f.Size < o.MinFileSize:
			small = append(small, f)
			continue
		}
		c.Files = append(c.Files, f)
	}
	var chosen []File
	chosen, c.Why = t.chooseSmall(o, small, dueBytes, quiet)
	c.Files = append(c.Files, chosen...)
	if len(small) > 1 {
		c.Left = len(small) - len(chosen)
	}
	return c
}

func (t Tiers) chooseSmall(o Options, small []File, dueBytes int64, quiet bool) ([]File, Wait) {
	least := max(o.MinInputFiles, 2)
	if quiet {
		least = 2
	}
	if dueBytes > 0 {
		least = 1
	}
	if quiet {
		return o.alike(small, dueBytes, least, quietGrowthOf), ForGrowth
	}
	crowded := len(small) > Crowded
	if t.Spaced && !crowded && dueBytes == 0 {
		return nil, ForRound
	}
	if totalSize(small) >= o.Target { // they need no further merge
		return small, ForPeers
	}
	var chosen []File
	for most := int64(busyGrowth); most > 0; most-- {
		chosen = o.alike(small, dueBytes, least, func(f File) int64 { return min(t.growthOf(f), most) })
		if !crowded || len(small)-len(chosen) < Crowded {
			break
		}
	}
	return chosen, ForPeers
}

func (t Tiers) growthOf(f File) int64 {
	switch {
	case !mergedName.MatchString(path.Base(f.Path)):
		return writersGrowth
	case t.Busy:
		return busyGrowth
	}
	return mergedGrowth
}

func quietGrowthOf(f File) int64 {
	if m := mergedName.FindStringSubmatch(path.Base(f.Path)); m != nil && m[1] == FinalMark {
		return finalGrowth
	}
	return 0
}

// alike returns the most files of which each grows enough when they are merged with one another and with more bytes,
// or none if those are fewer than least.
func (o Options) alike(files []File, more int64, least int, growthOf func(File) int64) []File {
	needs := make(map[string]int64, len(files))
	for _, f := range files {
		if f.Size >= o.Target/tiny {
			needs[f.Path] = growthOf(f) * f.Size
		}
	}
	files = slices.SortedStableFunc(slices.Values(files), func(a, b File) int { return cmp.Compare(needs[a.Path], needs[b.Path]) })
	total := more + totalSize(files)
	for n := len(files); n >= least; n-- {
		last := files[n-1]
		if needs[last.Path] <= total {
			return files[:n]
		}
		total -= last.Size
	}
	return nil
}

func totalSize(files []File) (bytes int64) {
	for _, f := range files {
		bytes += f.Size
	}
	return bytes
}
