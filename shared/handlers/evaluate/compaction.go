package evaluate

import (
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
	"sinter/shared/levels"
	"sinter/shared/planner"
	"sinter/shared/policy"
	"sinter/shared/queue"
)

// rescanAfter bounds how long planning may trust what it saw before.
const rescanAfter = 24 * time.Hour

// evaluation is one request on its way to an outcome.
type evaluation struct {
	Handler
	Request
	Outcome
	now time.Time
	// record is the table's record as it will be saved.
	record ledger.Table
}

func (e *evaluation) decide(ctx context.Context, t *catalog.Table) error {
	all, err := levels.Load(ctx, e.Ledger, e.Catalog, t.Name.Database(), t)
	if err != nil {
		return err
	}
	facts := due.Facts{
		Policy: policy.Resolve(all...), MergeOnRead: health.IsMergeOnRead(t.Metadata, e.record.HadDeleteFiles),
		Task: e.record.Compaction, Mode: e.Mode, Now: e.now,
	}
	e.Warnings = facts.Policy.Warnings
	settings, decision := due.Compaction(facts)
	if e.Decision = decision; decision.Verdict != ledger.Run {
		return nil
	}
	options, err := binpack.NewOptions(settings, e.Options)
	if err != nil {
		return err
	}
	if settings.MaxBytesPerDay > 0 && e.Mode != due.Manual {
		options.ChunkBytes = min(options.ChunkBytes, settings.MaxBytesPerDay)
	}
	settled, err := e.plan(ctx, t, options)
	if err != nil {
		return err
	}
	planned := len(e.Round.Chunks)
	e.Round.Limit(due.Allowance(facts, settings))
	task := &e.record.Compaction
	switch {
	case planned == 0:
		e.Decision = ledger.Decision{Verdict: ledger.Skip, Reason: describeIdle(e.Round, options)}
		task.Failures = 0
	case len(e.Round.Chunks) == 0:
		e.Decision = due.Capped(facts, settings)
	case e.DryRun || settings.DryRun:
		e.Decision = ledger.Decision{Verdict: ledger.DryRun, Reason: "would rewrite " + describeWork(e.Round), Quiet: e.now.Add(settings.MinInterval)}
		if settings.DryRun {
			e.Decision.Reason += " (" + facts.Policy.Describe(policy.DryRun) + ")"
		}
		return nil
	default:
		e.begin(settings, options)
	}
	if e.Mode != due.Manual {
		if task.Settled = settled; e.Round.More {
			task.Settled = nil
		}
	}
	return nil
}

// plan fills in the round, and returns what will hold once all of it has been committed.
func (e *evaluation) plan(ctx context.Context, t *catalog.Table, options binpack.Options) (*ledger.Settled, error) {
	asideSince := e.Began
	if !e.attended() {
		asideSince = e.now.Add(-ledger.AsideFor)
	}
	isAside, err := e.Ledger.AsideSince(ctx, e.Table, asideSince)
	if err != nil {
		return nil, err
	}
	request := planner.Request{Options: options, Where: e.Where, Since: e.Since, SetAside: func(path string) string {
		switch {
		case isAside(path):
			return "that an earlier job could not merge; its notes say why"
		case slices.ContainsFunc(e.Finished, func(id string) bool { return strings.Contains(path, id) }):
			return "that this command wrote"
		}
		return ""
	}}
	settled := ledger.Settled{Scanned: e.now, Options: fmt.Sprint(options.Sizing, options.MinFileSize, options.MinInputFiles, options.ChunkBytes)}
	last := e.record.Compaction.Settled
	incremental := !e.attended() && last != nil && last.Options == settled.Options && e.now.Sub(last.Scanned) < rescanAfter
	if incremental {
		request.Since, settled = &last.SnapshotID, *last
	}
	if e.Round, err = planner.Plan(ctx, t, request); err != nil {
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
	settled.SnapshotID, settled.Skipped = head.SnapshotID, e.Round.Skipped
	return &settled, nil
}

// begin makes the job, and claims the table for it.
func (e *evaluation) begin(settings policy.Compaction, options binpack.Options) {
	e.Job = job.Job{
		ID: job.NewID(e.now), Table: e.Table, Kind: job.Compaction, Trigger: e.Trigger, Status: job.Running,
		Attended: e.attended(), Started: e.now,
		Workers: queue.Compact, Concurrency: options.Concurrency, AllOrNothing: options.Progress == binpack.AllOrNothing,
	}
	if settings.LargeWorker {
		e.Job.Workers = queue.CompactLarge
	}
	if options.Progress == binpack.Partial {
		e.Job.CommitEvery = (len(e.Round.Chunks) + options.MaxCommits - 1) / options.MaxCommits
	}
	for _, chunk := range e.Round.Chunks {
		e.Job.Chunks = append(e.Job.Chunks, job.Chunk{
			Step: job.Step{State: job.Waiting}, Partition: job.Shorten(chunk.PartitionPath), Before: chunk.Before(),
		})
	}
	task := &e.record.Compaction
	task.Active, task.Started = e.Job.ID, e.Now()
	if day := due.Day(e.now, settings); day != task.Day {
		task.Day, task.DayBytes = day, 0
	}
	task.DayBytes += e.Round.Total().Bytes
	e.Decision = ledger.Decision{Verdict: ledger.Run, Reason: "rewriting " + describeWork(e.Round), Quiet: e.now.Add(settings.MinInterval)}
}

// fail records that the table could not be loaded or planned.
func (e *evaluation) fail(cause error) {
	e.Decision = ledger.Decision{Verdict: ledger.Blocked, Reason: cause.Error()}
	if task := &e.record.Compaction; !e.attended() {
		task.Failures, task.Failed = task.Failures+1, e.now
		e.Decision.Next, e.Decision.Quiet = due.RetryAt(*task), due.RetryAt(*task)
	}
}

func (e *evaluation) writePlans(ctx context.Context) error {
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(8)
	for i, chunk := range e.Round.Chunks {
		writers.Go(func() error { return e.Work.Plan(e.Job.ID, i).Write(ctx, chunk) })
	}
	return writers.Wait()
}

func describeWork(round planner.Round) string {
	total := round.Total()
	return fmt.Sprintf("%s (%s) in %s%s", english.Plural(total.Count, "file", ""), bytesize.Format(total.Bytes),
		english.Plural(len(round.Chunks), "chunk", ""), describeSkipped(round))
}

func describeIdle(round planner.Round, o binpack.Options) string {
	if round.Unsupported != "" {
		return round.Unsupported
	}
	return fmt.Sprintf("nothing to merge: no partition has %d files under %s, or one over %s%s",
		max(o.MinInputFiles, 2), bytesize.Format(o.MinFileSize), bytesize.Format(o.Max), describeSkipped(round))
}

func describeSkipped(round planner.Round) (text string) {
	for _, reason := range slices.Sorted(maps.Keys(round.Skipped)) {
		text += fmt.Sprintf("; skipped %s %s", english.Plural(round.Skipped[reason], "file", ""), reason)
	}
	return text
}
