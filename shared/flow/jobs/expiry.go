package jobs

import (
	"context"
	"slices"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/expiry"
	"sinter/shared/job"
	"sinter/shared/policy"
)

// Expired decides what an expiry removes from a table, keeping the snapshots that its running jobs were planned on.
func (r Runner) Expired(ctx context.Context, t *catalog.Table, of job.Job, settings policy.Expiry) (expiry.Plan, error) {
	rules := expiry.Rules{Now: of.Started, OlderThan: of.Cleanup.OlderThan, RetainLast: of.Cleanup.RetainLast, CheckpointHold: settings.CheckpointHold}
	// Policy may have come to keep more since the job started. Only a command's own flags beat it.
	if !of.Cleanup.Requested || of.Cleanup.PolicyCount {
		rules.RetainLast = max(rules.RetainLast, settings.RetainLast)
	}
	if !of.Cleanup.Requested || of.Cleanup.PolicyAge {
		rules.OlderThan = slices.MinFunc([]time.Time{rules.OlderThan, of.Started.Add(-settings.MaxAge)}, time.Time.Compare)
	}
	real := r.Ledger.Real()
	record, err := real.Table(t.Name).Get(ctx)
	if err != nil {
		return expiry.Plan{}, err
	}
	for _, kind := range job.Compaction.Rivals() {
		id := record.Task(kind).Active
		if id == "" {
			continue
		}
		running, err := real.Job(t.Name, id).Get(ctx)
		if err != nil {
			return expiry.Plan{}, err
		}
		rules.Planned = append(rules.Planned, running.Base)
	}
	return expiry.Decide(t.Metadata, rules)
}
