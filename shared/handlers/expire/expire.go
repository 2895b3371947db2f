// Package expire works out, in bounded turns, which files the snapshots that expiry removed have freed.
package expire

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/zeebo/xxh3"

	"sinter/shared/batches"
	"sinter/shared/catalog"
	"sinter/shared/flow/stages"
	"sinter/shared/job"
	"sinter/shared/manifests"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/reach"
	"sinter/shared/work"
)

// Handler runs the stages of an expiry, but for its commit.
type Handler struct{ stages.Runner }

// Handle gives a turn to the stage that a message names.
func (h Handler) Handle(ctx context.Context, m queue.Message) error {
	return h.Run(ctx, m, map[job.Stage]stages.Stage{
		job.Survey: stages.Survey(func(job.Job) bool { return true }, condemn),
		job.Mark: stages.Mark(func(context.Context, *stages.Turn, *reach.Marks) (stages.Next, error) {
			return func(j *job.Job) { j.Then(job.Sift) }, nil
		}),
		job.Sift:     stages.Resumable(sift),
		job.HandOver: stages.HandOver(job.Sift),
	})
}

// condemn stores where the expired snapshots list their files. The commit
// removes no other snapshot, so a crash after it loses nothing.
func condemn(ctx context.Context, t *stages.Turn) (stages.Next, error) {
	settings, err := t.Policy.Expiry()
	if err != nil {
		return nil, job.Stop(err.Error())
	}
	plan, err := t.Expired(ctx, t.Table, t.Job, settings)
	if err != nil || plan.Empty() {
		return stages.Stop, err
	}
	t.Chunk.LeftNote = strings.Trim(strings.Join(append(plan.Notes[:min(len(plan.Notes), 5)], t.Chunk.LeftNote), "; "), "; ")
	roots := reach.Of(t.Table.Metadata, plan.Snapshots)
	if err := checkChildren(ctx, t.Table, roots.IDs()); err != nil {
		return nil, err
	}
	doomed, err := work.Save(ctx, t.Shelf, "doomed", roots)
	return func(j *job.Job) {
		j.Cleanup.Doomed = doomed
		if j.Cleanup.DryRun {
			j.Cleanup.Expired, j.Cleanup.Refs = len(plan.Snapshots), len(plan.Refs)
			j.Then(job.Mark)
		} else {
			j.Then(job.Remove)
		}
	}, err
}

// checkChildren refuses to remove the ancestors of a snapshot that may have lost files
// to a manifest list that was cut short. They are the proof of that, and the way to repair it.
func checkChildren(ctx context.Context, t *catalog.Table, expired map[int64]bool) error {
	for _, s := range t.Metadata.Snapshots() {
		losesParent := !expired[s.SnapshotID] && s.ParentSnapshotID != nil && expired[*s.ParentSnapshotID]
		if !losesParent || s.ManifestList == "" {
			continue
		}
		if err := manifests.CheckHistory(ctx, t.Store, t.Metadata, &s); err != nil {
			return err
		}
	}
	return nil
}

type sifting struct {
	stages.Findings
	Visited reach.Visited `json:"visited"`
	// Freed has the whole locations found so far, because many manifests can list one file.
	Freed reach.Set `json:"freed"`
}

// sift walks what only the expired snapshots list, and keeps the files that no mark covers.
func sift(ctx context.Context, t *stages.Turn, s *sifting) (stages.Next, error) {
	marks, err := t.Marks(ctx)
	if err != nil {
		return nil, err
	}
	doomed, err := work.Open[reach.Roots](t.Shelf, t.Job.Cleanup.Doomed).Read(ctx)
	if err != nil {
		return nil, err
	}
	if t.Chunk.Cursor == "" {
		s.Visited = marks.Visited
	}
	out := batches.NewWriter(t.Shelf)
	sieve := t.Sieve(marks, func(ctx context.Context, files []job.Dead) error {
		files, err := s.firstSeen(ctx, t.Shelf, files)
		if err != nil {
			return err
		}
		return out.Add(ctx, slices.DeleteFunc(files, func(file job.Dead) bool { return !owned(t, file) })...)
	})
	walker := t.Walker()
	walker.SkipMissing = true // what those listed is left to orphan removal
	complete, err := walker.Walk(ctx, doomed, &s.Visited, func(f reach.File) error {
		t.Chunk.Seen++
		return sieve.Add(ctx, f.Dead)
	})
	if err != nil {
		return nil, err
	}
	if err := sieve.Flush(ctx); err != nil {
		return nil, err
	}
	if err := s.save(ctx, t, out); err != nil || !complete {
		return nil, err
	}
	return func(j *job.Job) { j.Then(job.HandOver) }, nil
}

func (s *sifting) firstSeen(ctx context.Context, shelf work.Shelf, files []job.Dead) (fresh []job.Dead, _ error) {
	fingerprints := make([]uint64, len(files))
	for i, file := range files {
		fingerprints[i] = xxh3.HashString(file.Location)
	}
	before, err := reach.Holds(ctx, shelf, fingerprints, &s.Freed)
	if err != nil {
		return nil, err
	}
	now := map[uint64]bool{}
	for i, fingerprint := range fingerprints {
		if before[i] || now[fingerprint] {
			continue
		}
		if err := s.Freed.Add(ctx, shelf, fingerprint); err != nil {
			return nil, err
		}
		now[fingerprint], fresh = true, append(fresh, files[i])
	}
	return fresh, nil
}

// owned reports a file outside the table's own prefixes: an imported one may be its owner's only copy.
func owned(t *stages.Turn, file job.Dead) bool {
	if t.Own.Hold(file.Location) {
		return true
	}
	t.Chunk.Left++
	t.Chunk.LeftNote = fmt.Sprintf("kept %s outside the table's own folders, such as %s; %s allows deleting there",
		english.Plural(t.Chunk.Left, "freed file", ""), job.Shorten(file.Location), policy.OwnedPrefixes)
	return false
}

func (s *sifting) save(ctx context.Context, t *stages.Turn, out *batches.Writer) error {
	found, err := out.Finish(ctx, &s.Batches)
	t.Chunk.Found = t.Chunk.Found.Plus(found)
	if err != nil {
		return err
	}
	if err := s.Freed.Flush(ctx, t.Shelf); err != nil {
		return err
	}
	return s.Visited.Flush(ctx, t.Shelf)
}
