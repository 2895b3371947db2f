package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sinter/infra/sinter/host"
	"sinter/shared/advice"
	"sinter/shared/catalog"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/levels"
	"sinter/shared/names"
)

const (
	submitPoll = 500 * time.Millisecond
	// startOverdue is when a task that has not started is worth a word.
	startOverdue = 30 * time.Second
	submitUsage  = "have the stack or 'sinter serve' do it, and wait; Ctrl-C ends only the wait"
)

// submit hands a task to the service, and prints its result as if it had run here.
func (a *app) submit(ctx context.Context, t *catalog.Table, kind job.Kind, order job.Order, confirm func(string) error) error {
	r, err := a.openRemote(ctx)
	if err != nil {
		return err
	}
	p, err := levels.Resolve(ctx, r.Ledger, a.catalog, t)
	effect := advice.Effect(kind, p, order)
	if err == nil && confirm != nil {
		err = confirm(effect)
	}
	if err != nil {
		return err
	}
	id, err := r.Submit(ctx, t.Name, kind, ledger.Submission{Trigger: "manual", TableUUID: t.Metadata.TableUUID().String(), Order: order, Effect: effect})
	if err != nil {
		return err
	}
	a.note("%s: submitted as %s", t.Name, id)
	report, err := r.follow(ctx, t.Name, kind, id, func(text string) { a.note("%s: %s", t.Name, text) })
	if ctx.Err() != nil {
		return fmt.Errorf("stopped waiting, but the task goes on; 'sinter tasks %s' shows it, and 'sinter pause' holds it", t.Name)
	}
	return a.finish(newResult(t.Name, kind, report, err))
}

func (r remote) follow(ctx context.Context, table names.Table, kind job.Kind, id string, progress func(string)) (report host.Report, _ error) {
	var told string
	for began := r.Now(); ; {
		record, err := r.Ledger.Table(table).Get(ctx)
		s, text := record.Submitted[kind], told
		switch {
		case err != nil:
			return report, err
		case s.ID != id:
			return report, errors.New("the table was dropped, or the task has ended and was asked for again; see 'sinter tasks'")
		case s.Done:
			return r.collect(ctx, table, s)
		case len(s.Jobs) > 0:
			text = s.Decision.Reason
		case r.Now().Sub(began) > startOverdue:
			text = "not started yet: a pause or another job holds the table, or no service is running"
		}
		if text != told {
			told = text
			progress(text)
		}
		if err := r.Sleep(ctx, submitPoll); err != nil {
			return report, err
		}
	}
}

// collect reads the jobs of a submission that has ended, and waits for the purges that have no grace period.
func (r remote) collect(ctx context.Context, table names.Table, s ledger.Submission) (report host.Report, _ error) {
	report.First.Decision, report.First.Cutoff = s.Decision, s.Cutoff
	for _, id := range s.Jobs {
		j, err := r.Ledger.Job(table, id).Get(ctx)
		report.Jobs = append(report.Jobs, j)
		if err != nil {
			return report, err
		}
		report.First.Job = report.Jobs[0]
		for i := 0; i < len(j.Purges) && err == nil; {
			var purge job.Job
			purge, err = r.Ledger.Job(table, j.Purges[i]).Get(ctx)
			if purge.Status == job.Running && !purge.Dormant(purge.Started) {
				err = r.Sleep(ctx, submitPoll)
			} else if i++; purge.ID != "" {
				report.Purges = append(report.Purges, purge)
			}
		}
		if err != nil {
			return report, err
		}
	}
	return report, nil
}
