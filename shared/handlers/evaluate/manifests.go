package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/dustin/go-humanize/english"

	"sinter/shared/bytesize"
	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/manifests"
	"sinter/shared/partition"
	"sinter/shared/queue"
)

const (
	// worthACommit is how many manifests a rewrite has to save before policy starts it.
	worthACommit = 50
	// relistAfter spares a busy table a read of its manifest list at every commit.
	relistAfter = 30 * time.Minute
)

var notWorthIt = fmt.Sprintf("a rewrite would save fewer than %d manifests", worthACommit)

func (e *evaluation) manifests(ctx context.Context, t *catalog.Table, facts due.Facts) error {
	e.Decision = due.Manifests(facts)
	if e.Decision.Verdict != ledger.Run {
		return nil
	}
	m, head := t.Metadata, t.Metadata.CurrentSnapshot()
	if reason := health.Unwritable(m, table.MainBranch); reason != "" || head == nil {
		e.idle(cmp.Or(reason, "the table has no snapshot"))
		return nil
	}
	if last := e.task.Settled; last != nil && !e.commanded() && (last.SnapshotID == head.SnapshotID || e.now.Sub(last.Scanned) < relistAfter) {
		e.idle(notWorthIt)
		return nil
	}
	list, err := manifests.WholeList(ctx, t.Store, m, head)
	if err != nil {
		return err
	}
	e.Rewrite = manifests.PlanRewrite(m, partition.SpecsOf(m), list)
	r := e.Rewrite
	plan := fmt.Sprintf("%d of %s (%s) into at most about %d", r.Count, english.Plural(len(list), "manifest", ""), bytesize.Format(r.Bytes), r.Expected)
	switch {
	case r.Idle != "" && e.Mode == due.Manual:
		e.idle(r.Idle)
		return nil
	case e.Mode != due.Manual && r.Count-r.Expected < worthACommit && !r.Splits:
		e.idle(notWorthIt)
	case e.rehearses(facts.Policy):
		e.Decision, e.task.Settled = ledger.Decision{Verdict: ledger.DryRun, Reason: "would rewrite " + plan + dryRunSource(facts.Policy)}, nil
		return nil
	default:
		e.begin(queue.Commit, 1, "rewriting "+plan)
		// The commit does all the work, on the head that it finds.
		e.Job.Base, e.Job.Chunks = head.SnapshotID, []job.Chunk{{Step: job.Step{State: job.Ready}, Before: job.Files{Count: r.Count}}}
	}
	e.task.Settled = &ledger.Settled{SnapshotID: head.SnapshotID, Scanned: e.now}
	if r.More && e.Job.ID != "" {
		e.task.Settled = nil
	}
	return nil
}
