package stages

import (
	"context"
	"time"

	"sinter/shared/custody"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/objects"
)

// strangerSample is how many untracked metadata files a survey reads, besides the recent ones.
// A neglected table has one for every commit.
const strangerSample = 200

type survey struct {
	Neighbours custody.Progress `json:"neighbours"`
	// After is how far the metadata folder has been listed, and Read how many files of it were read.
	After string `json:"after,omitempty"`
	Read  int    `json:"read,omitempty"`
}

// Survey returns the stage that refuses a shared location, and then calls then.
// It asks the catalog, and looks in the metadata folder too if inStorage says so.
func Survey(inStorage func(job.Job) bool, then Stage) Stage {
	return Resumable(func(ctx context.Context, t *Turn, s *survey) (Next, error) {
		if !s.Neighbours.Done {
			neighbours := custody.Neighbours{Catalog: t.Catalog, Ledger: t.Ledger, TrustSince: t.trustRecordsSince(), Spent: t.Spent}
			if err := neighbours.Check(ctx, t.Table, t.Settings.OwnedPrefixes, &s.Neighbours); err != nil || !s.Neighbours.Done {
				return nil, err
			}
			t.Chunk.LeftNote = s.Neighbours.Unknown
		}
		if inStorage(t.Job) {
			if done, err := s.listMetadata(ctx, t); err != nil || !done {
				return nil, err
			}
		}
		return then(ctx, t)
	})
}

// trustRecordsSince spares loading every table of the catalog for every clean-up.
// The last survey before files are deleted loads them all.
func (t *Turn) trustRecordsSince() time.Time {
	switch {
	case t.Job.Kind == job.Purge:
		return t.Job.Cleanup.NotBefore
	case t.Job.Cleanup.Requested || t.Settings.Grace == 0:
		return t.Job.Started
	}
	return t.Now().Add(-24 * time.Hour)
}

func (s *survey) listMetadata(ctx context.Context, t *Turn) (done bool, err error) {
	folder := layout.Prefix(layout.MetadataFolder(t.Table.Metadata.Location(), t.Table.Metadata.Properties()))
	if !t.Own.Hold(folder) { // nothing is deleted there, and other tables may use it by design
		return true, nil
	}
	strangers, from := custody.NewStrangers(t.Catalog, t.Table), s.After
	for page, err := range t.List(ctx, folder, from) {
		if err != nil {
			return false, err
		}
		var suspects []objects.Object
		for _, file := range page {
			if s.After = file.Location; strangers.Untracked(file) && (s.Read < strangerSample || strangers.Recent(file)) {
				suspects, s.Read = append(suspects, file), s.Read+1
			}
		}
		t.Chunk.Seen += int64(len(page))
		if err := strangers.Check(ctx, suspects); err != nil || s.After != from && t.Spent() {
			return false, err
		}
	}
	return true, nil
}

// List lists the table's store at the shared pace.
func (t *Turn) List(ctx context.Context, prefix, after string) objects.Pages {
	return t.Pacer.List(ctx, func(reached string) objects.Pages { return t.Table.Store.List(ctx, prefix, max(after, reached)) })
}
