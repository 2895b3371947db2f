package expire

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/zeebo/xxh3"

	"sinter/shared/batches"
	"sinter/shared/flow/stages"
	"sinter/shared/job"
	"sinter/shared/policy"
	"sinter/shared/reach"
	"sinter/shared/work"
)

// search is how far the search for freed files has come.
type search struct {
	stages.Findings
	Visited reach.Visited `json:"visited"`
	// Freed has the whole locations found so far, because many manifests can list one file.
	Freed reach.Set `json:"freed"`
}

// findFreed walks what only the expired snapshots list, and puts the files that no mark covers in batches.
func findFreed(ctx context.Context, t *stages.Turn, s *search) (stages.Next, error) {
	marks, err := t.Marks(ctx)
	if err != nil {
		return nil, err
	}
	expired, err := work.Open[reach.Roots](t.Shelf, t.Job.Cleanup.Doomed).Read(ctx)
	if err != nil {
		return nil, fmt.Errorf("load the expired snapshots: %w", err)
	}
	if t.Chunk.Cursor == "" { // a manifest that a remaining snapshot lists frees nothing
		s.Visited = marks.Visited
	}
	out := batches.NewWriter(t.Shelf)
	filter := t.Sieve(marks, func(ctx context.Context, unreachable []job.Dead) error {
		files, err := s.firstSeen(ctx, t.Shelf, unreachable)
		if err != nil {
			return err
		}
		return out.Add(ctx, onlyOwned(t, files)...)
	})
	walker := t.Walker()
	walker.SkipMissing = true // what those listed is left to orphan removal
	complete, err := walker.Walk(ctx, expired, &s.Visited, func(f reach.File) error {
		t.Chunk.Seen++
		return filter.Add(ctx, f.Dead)
	})
	if err != nil {
		return nil, err
	}
	if err := filter.Flush(ctx); err != nil {
		return nil, err
	}
	if err := s.save(ctx, t, out); err != nil || !complete {
		return nil, err
	}
	return func(j *job.Job) { j.Then(job.HandOver) }, nil
}

// firstSeen returns the files that have not been found before, and remembers them.
func (s *search) firstSeen(ctx context.Context, folder work.Shelf, files []job.Dead) ([]job.Dead, error) {
	fingerprints := make([]uint64, len(files))
	for i, file := range files {
		fingerprints[i] = xxh3.HashString(file.Location)
	}
	seenBefore, err := reach.Holds(ctx, folder, fingerprints, &s.Freed)
	if err != nil {
		return nil, err
	}
	var fresh []job.Dead
	seenNow := map[uint64]bool{}
	for i, fingerprint := range fingerprints {
		if seenBefore[i] || seenNow[fingerprint] {
			continue
		}
		if err := s.Freed.Add(ctx, folder, fingerprint); err != nil {
			return nil, err
		}
		seenNow[fingerprint] = true
		fresh = append(fresh, files[i])
	}
	return fresh, nil
}

// onlyOwned leaves out the files outside the table's own prefixes, and notes them
// in the chunk. An imported file may be its owner's only copy.
func onlyOwned(t *stages.Turn, files []job.Dead) []job.Dead {
	owned := files[:0]
	for _, file := range files {
		if t.Own.Hold(file.Location) {
			owned = append(owned, file)
			continue
		}
		t.Chunk.Left++
		t.Chunk.LeftNote = fmt.Sprintf("kept %s outside the table's own folders, such as %s; %s allows deleting there",
			english.Plural(t.Chunk.Left, "freed file", ""), job.Shorten(file.Location), policy.OwnedPrefixes)
	}
	return owned
}

func (s *search) save(ctx context.Context, t *stages.Turn, out *batches.Writer) error {
	found, err := out.Finish(ctx, &s.Batches)
	if err != nil {
		return err
	}
	t.Chunk.Found = t.Chunk.Found.Plus(found)
	if err := s.Freed.Flush(ctx, t.Shelf); err != nil {
		return err
	}
	return s.Visited.Flush(ctx, t.Shelf)
}
