package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/ledger"
	"sinter/shared/policy"
	"sinter/shared/queue"
)

func (e *evaluation) expiry(ctx context.Context, t *catalog.Table, facts due.Facts) error {
	settings, decision := due.Expiry(facts)
	if !e.mayClean(t, decision) {
		return nil
	}
	order := job.Cleanup{OlderThan: e.cutoff(settings.MaxAge), RetainLast: cmp.Or(e.RetainLast, settings.RetainLast), Requested: e.Mode == due.Manual}
	order.PolicyAge = e.OlderThan.IsZero()
	order.PolicyCount = e.RetainLast == 0
	plan, err := e.Expired(ctx, t, job.Job{Started: e.now, Cleanup: &order}, settings)
	if err != nil {
		return err
	}
	retention := fmt.Sprintf("each branch keeps its last %d and all since %s", order.RetainLast, formatTime(order.OlderThan))
	if plan.Empty() {
		e.idle(strings.Join(append([]string{"no snapshot has expired: " + retention}, firstNotes(plan.Notes)...), "; "))
		return nil
	}
	what := fmt.Sprintf("%d of %s", len(plan.Snapshots), english.Plural(len(plan.Snapshots)+len(plan.Kept), "snapshot", ""))
	if len(plan.Refs) > 0 {
		what += " and the aged refs " + job.Shorten(strings.Join(plan.Refs, ", "))
	}
	return e.beginCleanup(queue.Expire, order, facts.Policy, fmt.Sprintf("expiring %s: %s", what, retention))
}

func firstNotes(notes []string) []string { return notes[:min(len(notes), 3)] }

func (e *evaluation) orphans(t *catalog.Table, facts due.Facts) error {
	settings, decision := due.Orphans(facts)
	if !e.mayClean(t, decision) {
		return nil
	}
	order := job.Cleanup{OlderThan: e.cutoff(settings.MinAge), Inventory: e.Inventory, Requested: e.Mode == due.Manual}
	if e.OlderThan.IsZero() {
		order.OrphanAge = settings.MinAge
	}
	if e.now.Sub(order.OlderThan) < policy.MinOrphanAge {
		return fmt.Errorf("files newer than 24 hours may belong to a write that is still running, and %s is less than that ago; use an age of 24h or more", formatTime(order.OlderThan))
	}
	deletion, err := facts.Policy.Deletion()
	if err != nil {
		return err
	}
	own := layout.SiteOf(t.Metadata.Location(), t.Metadata.Properties()).Own(deletion.OwnedPrefixes)
	return e.beginCleanup(queue.Orphans, order, facts.Policy,
		fmt.Sprintf("looking for orphans from before %s under %s", formatTime(order.OlderThan), english.WordSeries(own, "and")))
}

func (e *evaluation) mayClean(t *catalog.Table, decision ledger.Decision) bool {
	e.Decision = decision
	if reason := health.Unreadable(t.Metadata); reason != "" && decision.Verdict == ledger.Run {
		e.idle(reason)
	}
	return e.Decision.Verdict == ledger.Run
}

func (e *evaluation) cutoff(age time.Duration) time.Time {
	if e.OlderThan.IsZero() {
		return e.now.Add(-age)
	}
	return e.OlderThan
}

func (e *evaluation) beginCleanup(workers queue.Name, order job.Cleanup, p policy.Policy, reason string) error {
	settings, err := p.Deletion()
	if err != nil {
		return err
	}
	order.DryRun = e.rehearses(p)
	if order.DryRun {
		reason += "; a dry run" + dryRunSource(p)
	}
	e.begin(workers, cmp.Or(e.Lanes, settings.MaxConcurrency), reason)
	order.Shelf, e.Job.Cleanup, e.task.Rehearsed = e.Job.ID, &order, order.DryRun
	e.Job.Then(job.Survey)
	return nil
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }
