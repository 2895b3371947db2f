package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"sinter/shared/binpack"
	"sinter/shared/bytesize"
	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/planner"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/sortkey"
)

// rescanAfter bounds how long planning may trust what it saw before.
const rescanAfter = 24 * time.Hour

func (e *evaluation) compaction(ctx context.Context, t *catalog.Table, facts due.Facts) error {
	settings, decision := due.Compaction(facts)
	e.Decision = decision
	if decision.Verdict != ledger.Run {
		return nil
	}
	options, err := binpack.NewOptions(settings, e.Options)
	if err != nil {
		return err
	}
	if settings.MaxBytesPerDay > 0 && e.Mode != due.Manual {
		options.ChunkBytes = min(options.ChunkBytes, settings.MaxBytesPerDay)
	}
	order, how, err := e.order(t, settings, facts)
	if err != nil {
		return err
	}
	// A sort takes its own outputs further until they no longer overlap, but forces nothing twice.
	options.RewriteAll = options.RewriteAll && (order == nil || len(e.Finished) == 0)
	settled, err := e.plan(ctx, t, planner.Request{Options: options, Order: order}, settings.MaxDeleteAge)
	if err != nil {
		return err
	}
	planned := len(e.Round.Chunks)
	e.Round.Limit(due.Allowance(facts, settings))
	switch {
	case planned == 0:
		e.idle(describeIdle(e.Round, options) + how)
	case len(e.Round.Chunks) == 0:
		e.Decision = due.Capped(facts, settings)
	case e.rehearses(facts.Policy):
		e.Decision = ledger.Decision{
			Verdict: ledger.DryRun, Reason: "would rewrite " + describeWork(e.Round) + how + dryRunSource(facts.Policy), Quiet: e.now.Add(settings.MinInterval),
		}
		return nil
	default:
		e.beginCompaction(settings, options, "rewriting "+describeWork(e.Round)+how)
	}
	if e.Mode != due.Manual {
		e.task.Settled = settled
		if e.Round.More {
			e.task.Settled = nil
		}
	}
	return nil
}

// order returns what to sort by, or nil to bin-pack, and a clause for the reason.
func (e *evaluation) order(t *catalog.Table, settings policy.Compaction, facts due.Facts) (_ *sortkey.Order, how string, _ error) {
	strategy, text := cmp.Or(e.Strategy, settings.Strategy), cmp.Or(e.SortOrder, settings.SortOrder)
	if strategy == "binpack" && e.SortOrder == "" {
		return nil, "", nil
	}
	switch order, err := sortkey.Choose(t.Metadata, text, strategy == "zorder", facts.MergeOnRead); {
	case err != nil && e.SortOrder != "":
		return nil, "", fmt.Errorf("invalid --sort-order: %w", err)
	case err != nil && text != "":
		return nil, "", fmt.Errorf("invalid sort order (%s): %w", facts.Policy.Describe(policy.SortOrder), err)
	case err != nil:
		return nil, "", fmt.Errorf("the table's own sort order cannot be used: %w", err)
	case order == nil:
		return nil, "; bin-packing, because neither policy nor the table has a sort order", nil
	default:
		return order, "; sorted by " + order.Describe(t.Metadata.CurrentSchema()), nil
	}
}

// setAside returns why a file must be left out: an earlier job could not read it, or one of these wrote it.
func (e *evaluation) setAside(ctx context.Context, finished []string) (func(path string) string, error) {
	since := e.Began
	if !e.commanded() {
		since = e.now.Add(-ledger.AsideFor)
	}
	isAside, err := e.Ledger.AsideSince(ctx, e.Table, since)
	return func(path string) string {
		switch {
		case isAside(path):
			return "that an earlier job could not merge; its notes say why"
		case slices.ContainsFunc(finished, func(id string) bool { return strings.Contains(path, id) }):
			return "that this command wrote"
		}
		return ""
	}, err
}

// plan fills in the round, and returns what will hold once all of it has been committed.
func (e *evaluation) plan(ctx context.Context, t *catalog.Table, request planner.Request, maxDeleteAge time.Duration) (_ *ledger.Settled, err error) {
	finished := e.Finished
	if request.Order != nil {
		finished = nil
	}
	request.SetAside, err = e.setAside(ctx, finished)
	if err != nil {
		return nil, err
	}
	request.Branch = e.Branch
	request.Where = e.Where
	request.Since = e.Since
	request.Eager = e.Mode == due.Manual
	request.AgedThrough = health.SequenceAt(t.Metadata, e.now.Add(-maxDeleteAge))
	settled := ledger.Settled{Scanned: e.now, Options: fmt.Sprint(request.Options, request.Order)}
	last := e.task.Settled
	incremental := !e.commanded() && last != nil && last.Options == settled.Options && e.now.Sub(last.Scanned) < rescanAfter
	if incremental {
		request.Since = &last.SnapshotID
		request.AgedSince = last.AgedThrough
		settled = *last
	}
	e.Round, err = planner.Plan(ctx, t, request)
	if err != nil {
		return nil, err
	}
	head := t.Metadata.CurrentSnapshot()
	if head == nil || e.Round.Unsupported != "" {
		return nil, nil
	}
	// A partial scan sees only some of the skipped files, so the last counts stay on record.
	for reason, count := range settled.Skipped {
		e.Round.Skipped[reason] = max(e.Round.Skipped[reason], count)
	}
	settled.SnapshotID = head.SnapshotID
	settled.AgedThrough = request.AgedThrough
	settled.Skipped = e.Round.Skipped
	return &settled, nil
}

func (e *evaluation) beginCompaction(settings policy.Compaction, options binpack.Options, reason string) {
	e.beginRound(settings, options, reason)
	e.Decision.Quiet = e.now.Add(settings.MinInterval)
	if e.Mode != due.Manual {
		e.Job.Closes = settings.Window.Closes(e.now.In(settings.Zone))
	}
	if day := due.Day(e.now, settings); day != e.task.Day {
		e.task.Day, e.task.DayBytes = day, 0
	}
	e.task.DayBytes += e.Round.Total().Bytes
}

// beginRound makes the job of the planned chunks.
func (e *evaluation) beginRound(settings policy.Compaction, options binpack.Options, reason string) {
	e.begin(queue.Compact, options.Concurrency, reason)
	e.Job.Base, e.Job.AllOrNothing = e.Round.Chunks[0].Base.SnapshotID, options.Progress == binpack.AllOrNothing
	if settings.LargeWorker {
		e.Job.Workers = queue.CompactLarge
	}
	if options.Progress == binpack.Partial {
		e.Job.CommitEvery = (len(e.Round.Chunks) + options.MaxCommits - 1) / options.MaxCommits
	}
	for _, chunk := range e.Round.Chunks {
		e.Job.Patient = e.Job.Patient || len(chunk.Spare) > 0
		e.Job.Chunks = append(e.Job.Chunks, job.Chunk{
			Step: job.Step{State: job.Waiting}, Partition: job.Shorten(chunk.PartitionPath), Before: chunk.Before(),
		})
	}
}

func (e *evaluation) writePlans(ctx context.Context) error {
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(8)
	for i, chunk := range e.Round.Chunks {
		writers.Go(func() error {
			return e.Guard(e.Table, func() error { return e.Work.Plan(e.Job.ID, i).Write(ctx, chunk) })
		})
	}
	return writers.Wait()
}

func describeWork(round planner.Round) string {
	total := round.Total()
	var parts []string
	if total.Count > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", english.Plural(total.Count, "file", ""), bytesize.Format(total.Bytes)))
	}
	if n := round.DeleteFiles(); n > 0 {
		parts = append(parts, english.Plural(n, "delete file", ""))
	}
	if parts == nil {
		return "the manifests without their dead delete files" + describeSkipped(round)
	}
	return fmt.Sprintf("%s in %s%s", strings.Join(parts, " and "), english.Plural(len(round.Chunks), "chunk", ""), describeSkipped(round))
}

func describeIdle(round planner.Round, o binpack.Options) string {
	if round.Unsupported != "" {
		return round.Unsupported
	}
	if o.RewriteAll && len(round.Skipped) > 0 {
		return "nothing to merge" + describeSkipped(round)
	}
	return fmt.Sprintf("nothing to merge: no partition has %d files under %s, one over %s, or deletes past their thresholds%s",
		max(o.MinInputFiles, 2), bytesize.Format(o.MinFileSize), bytesize.Format(o.Max), describeSkipped(round))
}

func describeSkipped(round planner.Round) (text string) {
	for _, reason := range slices.Sorted(maps.Keys(round.Skipped)) {
		text += fmt.Sprintf("; skipped %s %s", english.Plural(round.Skipped[reason], "file", ""), reason)
	}
	return text
}
