package batches

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/objects/filestore"
	"sinter/shared/reach"
	"sinter/shared/work"
)

func deadFiles(n int, folder, upload string) (files []job.Dead) {
	reasons := []job.Reason{job.Orphan, job.ExpiredContent, job.ExpiredManifest}
	for i := range n {
		files = append(files, job.Dead{Location: fmt.Sprint(folder, "/", i), Size: int64(i), Reason: reasons[i%3], Upload: upload})
	}
	return files
}

func TestABatchIsWhatOneRequestCanDelete(t *testing.T) {
	for _, c := range []struct {
		name  string
		files []job.Dead
		sizes []int
	}{
		{"no files make no batch", nil, nil},
		{"a full batch leaves no empty one", deadFiles(1000, "s3://a", ""), []int{1000}},
		{"one more starts another", deadFiles(1001, "s3://a", ""), []int{1000, 1}},
		{"buckets are kept apart", slices.Concat(deadFiles(2, "s3://a", ""), deadFiles(3, "s3://b", "")), []int{2, 3}},
		{"so are uploads, in tens", slices.Concat(deadFiles(2, "s3://a", ""), deadFiles(11, "s3://a", "id")), []int{2, 10, 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			folder := work.Area{Store: filestore.Store{}, Folder: t.TempDir()}.Shelf("job")
			w := NewWriter(folder)
			require.NoError(t, w.Add(t.Context(), c.files...))
			var all All
			tally, err := w.Finish(t.Context(), &all)
			require.NoError(t, err)
			require.Equal(t, job.Tally{}.With(c.files...).Total(), tally.Total())

			var sizes []int
			var stored []job.Dead
			for n := range all.Len() {
				batch, err := all.Read(t.Context(), folder, n)
				require.NoError(t, err)
				sizes = append(sizes, len(batch))
				stored = append(stored, batch...)
			}
			require.ElementsMatch(t, c.sizes, sizes)
			require.ElementsMatch(t, c.files, stored)
			_, err = all.Read(t.Context(), folder, all.Len())
			require.ErrorContains(t, err, "past the last")
		})
	}
}

func TestTheSieveLetsOnlyUnreachableFilesThrough(t *testing.T) {
	var long []job.Dead
	for i := range 12_000 { // they share no prefix, and so fill more than a load's blocks
		long = append(long, job.Dead{Location: fmt.Sprint(i%10, i, strings.Repeat("x", 1000)), Reason: job.Orphan})
	}
	for _, c := range []struct {
		name       string
		candidates []job.Dead
		loads      int
	}{
		{"none", nil, 0},
		{"a few, in one load", deadFiles(100, "s3://a/é", ""), 1},
		{"more than a load", deadFiles(loadFiles+5, "s3://a", ""), 2},
		{"long names, which end a load early", long, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			reachable := map[uint64]bool{}
			var want, got []job.Dead
			for i, file := range c.candidates {
				if i%4 == 0 {
					reachable[reach.Fingerprint(file.Location)] = true
				} else {
					want = append(want, file)
				}
			}
			var loads int
			s := Sieve{
				Marked: func(_ context.Context, fingerprints []uint64) (marked []bool, _ error) {
					loads++
					for _, fingerprint := range fingerprints {
						marked = append(marked, reachable[fingerprint])
					}
					return marked, nil
				},
				Dead: func(_ context.Context, files []job.Dead) error {
					got = append(got, files...)
					return nil
				},
			}
			for _, file := range c.candidates {
				require.NoError(t, s.Add(t.Context(), file))
			}
			require.NoError(t, s.Flush(t.Context()))
			require.True(t, slices.Equal(want, got), "%d files passed, of %d unreachable ones", len(got), len(want))
			require.Equal(t, c.loads, loads)
		})
	}
}

func TestNothingIsDeadIfTheMarksCannotBeRead(t *testing.T) {
	outage := errors.New("outage")
	s := Sieve{
		Marked: func(context.Context, []uint64) ([]bool, error) { return []bool{false}, outage },
		Dead:   func(context.Context, []job.Dead) error { return errors.New("a file was taken for dead") },
	}
	require.NoError(t, s.Add(t.Context(), job.Dead{Location: "s3://a/b"}))
	require.ErrorIs(t, s.Flush(t.Context()), outage)
}
