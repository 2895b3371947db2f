package commit

import (
	"context"

	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/levels"
)

// admit returns the check that each attempt of a rewrite makes of the pause and the policy.
func (h Handler) admit(of task.Task, j job.Job) func(context.Context, *catalog.Table) (string, error) {
	return func(ctx context.Context, t *catalog.Table) (refusal string, _ error) {
		if err := h.CheckPause(ctx, j.Table); err != nil {
			return "", err
		}
		p, err := levels.Resolve(ctx, h.Ledger, h.Catalog, t)
		if err != nil {
			return "", err
		}
		record, err := h.Ledger.Table(j.Table).Get(ctx)
		if err != nil {
			return "", err
		}
		hadDeleteFiles := record.HadDeleteFiles || health.ShowsDeleteFiles(t.Metadata)
		facts := due.Facts{Policy: p, MergeOnRead: health.IsMergeOnRead(t.Metadata, hadDeleteFiles), Now: h.Now()}
		return of.MayCommit(facts, j).Reason(p), nil
	}
}
