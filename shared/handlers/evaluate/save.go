package evaluate

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"sinter/shared/due"
	"sinter/shared/flow"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/metrics"
	"sinter/shared/usage"
)

// save stores the evaluations and starts their jobs. It drops those that another process has overtaken.
func (v *visit) save(ctx context.Context) error {
	if err := v.register(ctx); err != nil {
		return err
	}
	for _, e := range v.evaluations {
		if e.Job.Kind == job.Compaction || e.Job.Kind == job.Lifecycle {
			if err := e.writePlans(ctx); err != nil {
				return err
			}
		}
	}
	var saved []*evaluation
	var replaced ledger.Table
	record, err := v.Ledger.Table(v.Table).Update(ctx, func(t *ledger.Table) error {
		replaced = *t
		saved = v.merge(t)
		return nil
	})
	if err != nil {
		return err
	}
	planning := v.meter.Read(v.Megabytes)
	for _, e := range v.evaluations {
		switch overtaken := !slices.Contains(saved, e); {
		case e.Job.ID == "":
		case overtaken:
			v.Tidy(ctx, e.Job)
		default:
			e.Job.Updated = v.Now()
			e.Job.Usage = planning
			planning = usage.Usage{}
			err = errors.Join(err, v.Start(ctx, e.Job))
		}
	}
	v.record, v.evaluations = record, saved
	for _, e := range saved {
		e.log(ctx)
	}
	return errors.Join(err, v.Ledger.Unindex(ctx, replaced, record))
}

// merge applies the evaluations to the latest record, and returns those that it applied.
func (v *visit) merge(t *ledger.Table) (applied []*evaluation) {
	latest := *t
	unchanged := func(kind job.Kind) bool {
		was, is := v.before.Task(kind), latest.Task(kind)
		return is.Active == was.Active && is.Started.Equal(was.Started)
	}
	if t.UUID != v.record.UUID {
		for _, kind := range job.Tasks {
			*t.Task(kind) = ledger.Task{Active: t.Task(kind).Active}
		}
	}
	t.Name = v.Table
	t.UUID = v.record.UUID
	t.Folder = v.record.Folder
	t.Site = v.record.Site
	t.HadDeleteFiles = v.record.HadDeleteFiles
	t.Figures, t.Sampled = v.record.Figures, v.record.Sampled
	// A manual command says nothing about what policy will do.
	if v.Mode != due.Manual {
		t.Evaluated = v.now
	}
	for _, e := range v.evaluations {
		if e.occupied || !unchanged(e.Kind) || e.Job.ID != "" && (slices.ContainsFunc(e.Kind.Rivals(), func(rival job.Kind) bool { return !unchanged(rival) }) || latest.Task(e.Kind).Active != "") {
			continue
		}
		if v.submission != nil {
			if !v.submission.Same(t.Submitted[e.Kind]) {
				continue
			}
			e.answer(t)
		}
		task := t.Task(e.Kind)
		*task = *e.task
		if v.Mode != due.Manual {
			task.Decision = e.Decision
		}
		applied = append(applied, e)
	}
	return applied
}

// register lets the console find the table, and events find it by its folder.
func (v *visit) register(ctx context.Context) error {
	if err := v.Ledger.Index(ctx, v.before, v.record); err != nil {
		return err
	}
	if ledger.SampleDue(v.record.Sampled, v.record.Figures) {
		v.record.Sampled = v.record.Figures
		if err := v.Ledger.AddSample(ctx, v.Table, v.record.Figures); err != nil {
			return err
		}
	}
	if v.record.Folder == v.before.Folder {
		return nil
	}
	err := errors.Join(
		v.Ledger.MarkDatabase(ctx, v.Table.Database()),
		v.Ledger.Resident(v.record.Folder, v.Table).Set(ctx, v.Table),
		v.Ledger.Resident(v.before.Folder, v.Table).Delete(ctx),
	)
	if err != nil || v.attended() {
		return err
	}
	// Events could not find the table until now, so a commit since the load has gone unseen.
	return v.EvaluateAt(ctx, v.Table, flow.OnFollowUp, v.Now().Add(2*time.Second))
}

// log speaks when the decision changes, so that a busy table does not repeat itself.
func (e *evaluation) log(ctx context.Context) {
	level := slog.LevelDebug
	switch {
	case e.attended():
	case e.Decision.Verdict == ledger.Blocked:
		level = slog.LevelError
		e.Metrics.Record(metrics.About{"task": string(e.Kind), "table": string(e.Table)}, metrics.Values{metrics.EvaluationErrors: 1})
	case e.Decision.Verdict == ledger.Run:
		level = slog.LevelInfo
	// The other tasks change their reasons as they take turns, and `sinter tasks` has them.
	case e.Kind == job.Compaction && e.Decision.Reason != e.before.Compaction.Decision.Reason:
		level = slog.LevelInfo
	}
	log := e.Log.With("table", e.Table, "task", e.Kind, "trigger", e.Trigger, "verdict", e.Decision.Verdict, "reason", e.Decision.Reason)
	if e.Job.ID != "" {
		log = log.With("job", e.Job.ID)
	}
	if len(e.Warnings) > 0 {
		log = log.With("warnings", e.Warnings)
	}
	log.Log(ctx, level, "evaluated")
}
