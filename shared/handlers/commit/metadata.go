package commit

import (
	"context"

	"sinter/shared/batches"
	"sinter/shared/due"
	"sinter/shared/job"
	"sinter/shared/levels"
	"sinter/shared/work"
)

// purgeMetadata hands the metadata files that a commit dropped to a purge, and
// returns its id if there is one. A failure only leaves them to orphan removal.
func (h Handler) purgeMetadata(ctx context.Context, from job.Job, dropped []string) []string {
	if len(dropped) == 0 {
		return nil
	}
	ids, err := h.startPurge(ctx, from, dropped)
	if err != nil {
		h.Log.Warn("old metadata files are left as orphans", "table", from.Table, "job", from.ID, "error", err)
	}
	return ids
}

func (h Handler) startPurge(ctx context.Context, from job.Job, dropped []string) ([]string, error) {
	t, err := h.Catalog.Load(ctx, from.Table)
	if err != nil {
		return nil, err
	}
	p, err := levels.Resolve(ctx, h.Ledger, h.Catalog, t)
	if err != nil {
		return nil, err
	}
	settings, err := p.Deletion()
	if err != nil || due.Deletion(p, true) != "" {
		return nil, err
	}
	id := job.NewID(h.Now())
	folder := h.Work.Shelf(id)
	order := job.Cleanup{Shelf: id, Requested: true, Planned: job.Amount{Count: int64(len(dropped))}}
	var written batches.All
	out := batches.NewWriter(folder)
	for _, location := range dropped {
		if err := out.Add(ctx, job.Dead{Location: location, Reason: job.OldMetadata}); err != nil {
			return nil, err
		}
	}
	if _, err := out.Finish(ctx, &written); err != nil {
		return nil, err
	}
	order.Batches, err = work.Save(ctx, folder, "batches", written)
	if err != nil {
		return nil, err
	}
	return []string{id}, h.StartPurge(ctx, from, id, order, settings)
}
