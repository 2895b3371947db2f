package orphans

import (
	"context"
	"errors"
	"slices"

	"sinter/shared/batches"
	"sinter/shared/custody"
	"sinter/shared/flow/stages"
	"sinter/shared/inventory"
	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/orphans"
	"sinter/shared/reach"
)

// scanning is what is left of one scan: a shard of the listing, parts of a report, or prefixes with unfinished uploads.
type scanning struct {
	stages.Findings
	Shard *orphans.Shard   `json:"shard,omitempty"`
	Parts []inventory.Part `json:"parts,omitempty"`
	// Row is how far the first part has been read.
	Row     int64    `json:"row,omitempty"`
	Uploads []string `json:"uploads,omitempty"`
	// Listed is every file that was there, for the audit.
	Listed reach.Set `json:"listed"`
}

type scanner struct {
	*stages.Turn
	*scanning
	rules     orphans.Rules
	strangers *custody.Strangers
	sieve     *batches.Sieve
	out       *batches.Writer
}

func scan(ctx context.Context, t *stages.Turn, state *scanning) (stages.Next, error) {
	marks, err := t.Marks(ctx)
	if err != nil {
		return nil, err
	}
	s := scanner{
		Turn: t, scanning: state, out: batches.NewWriter(t.Shelf),
		rules: orphans.NewRules(t.Table, t.Own, t.Job.Cleanup.OlderThan), strangers: custody.NewStrangers(t.Catalog, t.Table),
	}
	s.sieve = t.Sieve(marks, func(ctx context.Context, files []job.Dead) error { return s.out.Add(ctx, files...) })
	source := s.uploads
	if s.Shard != nil {
		source = s.listing
	} else if len(s.Parts) > 0 {
		source = s.report
	}
	complete, err := source(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.save(ctx); err != nil || !complete {
		return nil, err
	}
	return func(j *job.Job) {
		if j.Count(job.Done) == len(j.Chunks) && j.Found().Total().Count > 0 {
			j.Then(job.Audit)
		}
	}, nil
}

func (s scanner) listing(ctx context.Context) (complete bool, _ error) {
	for page, err := range s.List(ctx, s.Shard.Prefix, s.Shard.After) {
		if err != nil {
			return false, err
		}
		end := slices.IndexFunc(page, func(file objects.Object) bool { return s.Shard.Until != "" && file.Location > s.Shard.Until })
		if end >= 0 {
			return true, s.take(ctx, page[:end])
		}
		if err := s.take(ctx, page); err != nil {
			return false, err
		}
		if len(page) > 0 {
			s.Shard.After = page[len(page)-1].Location
			if s.Spent() {
				return false, nil
			}
		}
	}
	return true, nil
}

func (s scanner) report(ctx context.Context) (complete bool, failure error) {
	for ; len(s.Parts) > 0; s.Parts, s.Row = s.Parts[1:], 0 {
		stopped := false
		err := s.Parts[0].Read(ctx, s.Table.Store, s.Row, func(page []objects.Object, next int64) bool {
			failure = s.take(ctx, slices.DeleteFunc(page, func(file objects.Object) bool { return !s.Own.Hold(file.Location) }))
			s.Row, stopped = next, failure != nil || next > s.Row && s.Spent()
			return !stopped
		})
		if err != nil || stopped {
			return false, errors.Join(err, failure)
		}
	}
	return true, nil
}

// uploads needs no marks: what was never finished is part of no snapshot.
func (s scanner) uploads(ctx context.Context) (complete bool, _ error) {
	for _, prefix := range s.Uploads {
		for page, err := range s.Pacer.List(ctx, func(string) objects.Pages { return s.Table.Store.Uploads(ctx, prefix) }) {
			if err != nil { // vended credentials seldom allow it, and that must not keep the orphans
				s.Chunk.LeftNote = job.Shorten("abandoned uploads were not collected: " + err.Error())
				return true, ctx.Err()
			}
			for _, upload := range slices.DeleteFunc(page, func(u objects.Object) bool { return !s.rules.Candidate(u) }) {
				if err := s.out.Add(ctx, job.Dead{Location: upload.Location, Size: upload.Size, Reason: job.AbandonedUpload, Upload: upload.Upload}); err != nil {
					return false, err
				}
			}
		}
	}
	return true, nil
}

func (s scanner) take(ctx context.Context, page []objects.Object) error {
	var untracked []objects.Object
	for _, file := range page {
		if s.strangers.Untracked(file) {
			untracked = append(untracked, file)
		}
		err := s.Listed.Add(ctx, s.Shelf, reach.Fingerprint(file.Location))
		if err == nil && s.rules.Candidate(file) {
			err = s.sieve.Add(ctx, job.Dead{Location: file.Location, Size: file.Size, Reason: job.Orphan})
		}
		if err != nil {
			return err
		}
	}
	s.Chunk.Seen += int64(len(page))
	return s.strangers.Check(ctx, untracked)
}

func (s scanner) save(ctx context.Context) error {
	if err := s.sieve.Flush(ctx); err != nil {
		return err
	}
	found, err := s.out.Finish(ctx, &s.Batches)
	s.Chunk.Found = s.Chunk.Found.Plus(found)
	if err != nil {
		return err
	}
	return s.Listed.Flush(ctx, s.Shelf)
}
