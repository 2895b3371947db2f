package binpack_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/binpack"
	"sinter/shared/binpack/datafile"
	"sinter/shared/policy"
)

const (
	kib = 1 << 10
	// The names of a writer's file, of one that sinter has merged, and of a quiet partition's.
	written = "s3://b/t/data/00000-%d.parquet"
	merged  = "s3://b/t/data/20260115-120000-000-abc234-0-abcdefgh2345-%05d.parquet"
	final   = "s3://b/t/data/20260115-120000-000-abc234-0-abcdefgh2345-%05d-final.parquet"
)

func some(count int, name string, kibibytes int64) (files []binpack.File) {
	for i := range count {
		files = append(files, binpack.File{Input: datafile.Input{Path: fmt.Sprintf(name, int64(i)+100*kibibytes), Size: kibibytes * kib, Rows: 100}})
	}
	return files
}

func defaultOptions(t *testing.T) binpack.Options {
	settings, err := policy.Resolve().Compaction()
	require.NoError(t, err)
	o, err := binpack.NewOptions(settings, nil)
	require.NoError(t, err)
	return o
}

func TestTiersChoose(t *testing.T) {
	halfDeleted := some(1, written, 100*kib)
	halfDeleted[0].Burden = binpack.Burden{Files: 1, Rows: 50}
	type files = [][]binpack.File
	for _, c := range []struct {
		name   string
		files  files
		tiers  binpack.Tiers
		quiet  bool
		chosen int
		why    binpack.Wait
	}{
		{name: "four rows leave a large neighbour alone", files: files{some(1, written, 30*kib), some(4, written, 1)}, why: binpack.ForPeers},
		{name: "five merge with each other", files: files{some(1, written, 30*kib), some(5, written, 1)}, chosen: 5, why: binpack.ForPeers},
		{name: "a merged file joins at four times its size", files: files{some(1, merged, 1000), some(6, written, 500)}, chosen: 7},
		{name: "and on a busy table at ten", files: files{some(1, merged, 1000), some(6, written, 500)}, tiers: binpack.Tiers{Busy: true}, chosen: 6, why: binpack.ForPeers},
		{name: "a tiny one always joins", files: files{some(1, merged, 60), some(4, written, 1)}, chosen: 5},
		{name: "what fills a file is merged at once", files: files{some(1, merged, 90*kib), some(1, merged, 40*kib)}, chosen: 2},
		{name: "a busy table waits for its next round", files: files{some(20, written, 100)}, tiers: binpack.Tiers{Spaced: true}, why: binpack.ForRound},
		{name: "unless a partition is crowded", files: files{some(25, written, 100)}, tiers: binpack.Tiers{Spaced: true}, chosen: 25},
		{
			name: "a crowded partition takes less growth", tiers: binpack.Tiers{Busy: true}, chosen: 9, why: binpack.ForPeers,
			files: files{some(9, merged, 100), some(8, merged, 1000), some(8, merged, 10_000)},
		},
		{name: "a quiet partition is merged fully", files: files{some(1, merged, 30*kib), some(1, written, 1)}, quiet: true, chosen: 2},
		{name: "once", files: files{some(1, final, 30*kib), some(2, written, 100)}, quiet: true, chosen: 2, why: binpack.ForGrowth},
		{name: "until it has doubled", files: files{some(1, final, 30*kib), some(2, written, 15*kib)}, quiet: true, chosen: 3},
		{name: "a file that is due takes smaller ones along", files: files{halfDeleted, some(1, merged, 1000), some(1, merged, 60*kib)}, chosen: 2, why: binpack.ForPeers},
	} {
		t.Run(c.name, func(t *testing.T) {
			all := slices.Concat(c.files...)
			choice := c.tiers.Choose(defaultOptions(t), all, c.quiet)
			require.Len(t, choice.Files, c.chosen)
			require.Equal(t, len(all)-c.chosen, choice.Left)
			if choice.Left > 0 {
				require.Equal(t, c.why, choice.Why)
			}
		})
	}
}

func TestAStreamIsRewrittenAtMostFourTimesAndKeepsFewFiles(t *testing.T) {
	o := defaultOptions(t)
	for _, tiers := range []binpack.Tiers{{}, {Busy: true}} {
		var small []binpack.File
		var committed, rewritten int64
		for n := range 5000 {
			small = append(small, binpack.File{Input: datafile.Input{Path: fmt.Sprintf(written, n), Size: 256 * kib}})
			committed += 256 * kib
			require.LessOrEqual(t, len(small), 30)
			output := binpack.File{Input: datafile.Input{Path: fmt.Sprintf(merged, n)}}
			for _, f := range tiers.Choose(o, small, false).Files {
				output.Size += f.Size
				small = slices.DeleteFunc(small, func(other binpack.File) bool { return other.Path == f.Path })
			}
			rewritten += output.Size
			if output.Size > 0 && output.Size < o.MinFileSize {
				small = append(small, output)
			}
		}
		require.LessOrEqual(t, rewritten, 4*committed)
	}
}
