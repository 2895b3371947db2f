package cli

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"time"

	"sinter/infra/sinter/host"
	"sinter/infra/sinter/summary"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/queue/sqlitequeue"
	"sinter/shared/sqlitefile"
	"sinter/shared/work"
)

// oneOff is a host with a queue of its own, on the shared state and work area. A dry run has scratch ones.
type oneOff struct {
	*host.Host
	app    *app
	dryRun bool
}

func (a *app) startOneOff(ctx context.Context, config host.Config, dryRun bool) (_ oneOff, err error) {
	config.Catalog, err = a.openCatalog(ctx)
	if err != nil {
		return oneOff{}, err
	}
	db, err := sqlitefile.OpenInMemory()
	if err != nil {
		return oneOff{}, err
	}
	a.closers = append(a.closers, db.Close)
	config.Queue, err = sqlitequeue.New(ctx, db, time.Now)
	if err != nil {
		return oneOff{}, err
	}
	store, err := a.openState(ctx)
	if err != nil {
		return oneOff{}, err
	}
	config.Ledger = ledger.New(store)
	config.Log = a.logger(false)
	config.Command = job.NewID(time.Now())
	if dryRun {
		config.Ledger, config.Work, err = a.scratch(ctx, config.Ledger, db)
	} else {
		config.Work, err = a.openWork(ctx)
		config.Process = a.register(config.Log)
	}
	if err != nil {
		return oneOff{}, err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		config.SetMemoryLimit = new(heapLimiter).set
	}
	h := host.New(config)
	stop := h.Start(ctx)
	a.closers = append(a.closers, func() error {
		stop()
		return nil
	})
	return oneOff{h, a, dryRun}, nil
}

// scratch returns a ledger and a work area for a dry run, which are gone when the command ends.
func (a *app) scratch(ctx context.Context, real ledger.Ledger, db *sql.DB) (ledger.Ledger, work.Area, error) {
	scratch, err := host.NewScratch(ctx, real, db)
	if err != nil {
		return real, work.Area{}, err
	}
	a.closers = append(a.closers, scratch.Close)
	return scratch.Ledger, scratch.Work, nil
}

// attend does one task, and returns its result.
func (o oneOff) attend(ctx context.Context, t task.Task, request evaluate.Request) summary.Task {
	var report host.Report
	err := o.rehearse(ctx, request.Table)
	request.DryRun = o.dryRun
	if err == nil {
		report, err = o.Attend(ctx, t.Kind, request, o.progress(request.Table))
	}
	r := summary.Of(request.Table, t, report, err)
	for _, j := range report.Jobs {
		if j.Cleanup != nil && j.Cleanup.DryRun {
			r.Failure = errors.Join(r.Failure, r.ListFiles(ctx, o.Work.Shelf(j.ID), j))
		}
	}
	return r
}

func (o oneOff) progress(table names.Table) func(string) {
	return func(text string) { o.app.note("%s: %s", table, text) }
}

// rehearse starts a dry run from what is really known of the table, without its running jobs.
func (o oneOff) rehearse(ctx context.Context, table names.Table) error {
	if !o.dryRun {
		return nil
	}
	record, err := o.Ledger.Real().Table(table).Get(ctx)
	if err != nil {
		return err
	}
	for _, kind := range record.Kinds() {
		record.Task(kind).Active = ""
	}
	return o.Ledger.Table(table).Set(ctx, record)
}

// finish prints the result of a command that does one task.
func (a *app) finish(r summary.Task) error {
	a.warn(r.Warnings...)
	if a.settings.JSON {
		return errors.Join(a.printJSON(r), r.Failure)
	}
	a.printResult(r)
	return r.Failure
}
