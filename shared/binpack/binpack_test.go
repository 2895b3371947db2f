package binpack

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sinter/shared/binpack/datafile"
	"sinter/shared/policy"
)

func TestWhichFilesArePackedTogether(t *testing.T) {
	o := Options{Sizing: datafile.Sizing{Target: 100, Max: 180}, MinFileSize: 75, MinInputFiles: 5, ChunkBytes: 200}
	for name, c := range map[string]struct {
		sizes []int64
		want  []int64
	}{
		"too few files wait":               {[]int64{1, 1, 1, 1}, nil},
		"enough files merge":               {[]int64{1, 1, 1, 1, 1}, []int64{5}},
		"two that exceed the target merge": {[]int64{60, 60}, []int64{120}},
		"an oversized file goes alone":     {[]int64{500, 1}, []int64{500}},
		"chunks are bounded in bytes":      {[]int64{50, 50, 50, 50, 60, 60, 60, 70}, []int64{200, 180}},
		"chunks are bounded in files":      {make([]int64, ChunkFiles+5), []int64{0, 0}},
	} {
		var files []File
		for i, size := range c.sizes {
			files = append(files, File{Input: datafile.Input{Size: size, Rows: 2, Sequence: int64(i)}})
		}
		slices.Reverse(files)
		var got []int64
		for _, group := range o.Pack(files, false) {
			got = append(got, group.Bytes)
		}
		require.Equal(t, c.want, got, name)
	}
	require.False(t, o.IsCandidate(500, 1), "one row cannot be split")
}

func TestRoundsComeToRestAndTakeEachFileOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o := Options{
			Sizing:      datafile.Sizing{Target: 100, Max: rapid.Int64Range(101, 400).Draw(t, "max")},
			MinFileSize: rapid.Int64Range(0, 99).Draw(t, "min"), MinInputFiles: rapid.IntRange(1, 6).Draw(t, "files"),
			ChunkBytes: rapid.Int64Range(1, 2000).Draw(t, "chunk"),
		}
		live, made := map[string]File{}, int64(0)
		add := func(size int64) {
			made++
			live[fmt.Sprint(made)] = File{Input: datafile.Input{Path: fmt.Sprint(made), Size: size, Rows: size, Sequence: made}}
		}
		for _, size := range rapid.SliceOfN(rapid.Int64Range(1, 600), 0, 60).Draw(t, "sizes") {
			add(size)
		}
		for range 30 {
			var candidates []File
			for _, file := range live {
				if o.IsCandidate(file.Size, file.Rows) {
					candidates = append(candidates, file)
				}
			}
			groups := o.Pack(candidates, false)
			if len(groups) == 0 {
				return
			}
			for _, group := range groups {
				require.True(t, group.Bytes <= o.ChunkBytes || len(group.Files) == 1)
				for _, file := range group.Files {
					require.Contains(t, live, file.Path)
					delete(live, file.Path)
				}
				for i, n := int64(0), o.Files(group.Bytes); i < n; i++ {
					add((group.Bytes + i) / n)
				}
			}
		}
		t.Fatal("the rounds did not end")
	})
}

var defaults = policy.Compaction{MinInputFiles: 5, TargetFileSize: 100 << 20, MaxConcurrency: 4}

func TestOptionsFollowAnOverriddenTarget(t *testing.T) {
	o, err := NewOptions(defaults, map[string]string{"target-file-size-bytes": "2000", "partial-progress.enabled": "false"})
	require.NoError(t, err)
	require.Equal(t, Options{
		Sizing: datafile.Sizing{Target: 2000, Max: 3600}, MinFileSize: 1500, MinInputFiles: 5,
		ChunkBytes: standardChunkBytes, Concurrency: 4, Progress: AllOrNothing, MaxCommits: 10,
	}, o)
}

func TestABadOptionIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"target-size", "1", `unknown option "target-size"`}, {"min-input-files", "0", "min-input-files"},
		{"rewrite-all", "maybe", `"maybe"`}, {"target-file-size-bytes", "1", "at least 1024"}, {"max-file-size-bytes", "5", "must lie between"},
	} {
		_, err := NewOptions(defaults, map[string]string{c[0]: c[1]})
		require.ErrorContains(t, err, c[2])
	}
}
