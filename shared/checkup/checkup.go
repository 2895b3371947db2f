// Package checkup gathers the facts that advice needs. It changes no table.
package checkup

import (
	"context"
	"fmt"
	"time"

	"sinter/shared/advice"
	"sinter/shared/catalog"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/levels"
	"sinter/shared/names"
	"sinter/shared/policy"
)

// newestJobs bounds how far back a table's history is read.
const newestJobs = 200

// Examiner examines tables.
type Examiner struct {
	Catalog catalog.Catalog
	Ledger  ledger.Ledger
	Now     time.Time
}

// Examine reports on one table. Its errors name the table.
func (e Examiner) Examine(ctx context.Context, name names.Table) (report advice.Report, _ error) {
	err := job.Catch(func() error {
		t, err := e.Catalog.Load(ctx, name)
		if err == nil {
			report, err = e.ExamineLoaded(ctx, t)
		}
		return err
	})
	if err != nil {
		return report, fmt.Errorf("%s: %w", name, err)
	}
	return report, nil
}

// ExamineLoaded reports on a table that is loaded already. It only reads.
func (e Examiner) ExamineLoaded(ctx context.Context, t *catalog.Table) (advice.Report, error) {
	p, err := levels.Resolve(ctx, e.Ledger, e.Catalog, t)
	if err != nil {
		return advice.Report{}, err
	}
	record, err := e.Ledger.Table(t.Name).Get(ctx)
	if err != nil {
		return advice.Report{}, err
	}
	facts := gather(ctx, t, p, record)
	facts.Counted = totalsOf(ctx, t, record.Figures)
	facts.Damaged, err = e.currentDamage(ctx, t)
	if err != nil {
		return advice.Report{}, err
	}
	facts.Jobs, err = e.recentJobs(ctx, t)
	report := advice.Examine(facts)
	if err != nil || !report.AdvisesCompaction() {
		return report, err
	}
	facts.ORC = sampleORC(ctx, t)
	return advice.Examine(facts), nil
}

// Figures measures a table, and takes the files that are no longer damaged off the record.
// Of its jobs only a failed one counts, so it reads the history only after one.
func (e Examiner) Figures(ctx context.Context, t *catalog.Table, p policy.Policy, record ledger.Table) (_ ledger.Figures, err error) {
	facts := gather(ctx, t, p, record)
	var counted int64
	facts.Counted, counted = e.recentTotals(ctx, t, record.Figures)
	facts.Damaged, err = e.settleDamage(ctx, t, record)
	if err != nil {
		return ledger.Figures{}, err
	}
	if e.Now.Sub(record.Failed) < advice.Recent {
		facts.Jobs, err = e.recentJobs(ctx, t)
	}
	figures := FiguresOf(advice.Examine(facts), e.Now)
	if figures.Unknown == "" {
		figures.Counted = counted
	}
	return figures, err
}

// FiguresOf returns what is stored of a report.
func FiguresOf(r advice.Report, at time.Time) ledger.Figures {
	counts := ledger.Counts{DataFiles: r.DataFiles, DeleteFiles: r.DeleteFiles, Bytes: r.Bytes, Snapshots: int64(r.Snapshots)}
	f := ledger.Figures{At: at, Score: r.Score, Counts: counts, Unknown: r.Unknown, Damaged: len(r.Damaged)}
	if r.Written.ByWriters > 0 {
		f.Amplification = &r.Written.Amplification
	}
	for _, c := range r.Failed() {
		f.Failed = append(f.Failed, c.ID)
	}
	return f
}

func gather(ctx context.Context, t *catalog.Table, p policy.Policy, record ledger.Table) advice.Facts {
	remembered := record.HadDeleteFiles && record.UUID == t.Metadata.TableUUID().String()
	hadDeletes := remembered || health.ShowsDeleteFiles(t.Metadata)
	f := advice.Facts{Table: t.Name, Metadata: t.Metadata, Policy: p, MergeOnRead: health.IsMergeOnRead(t.Metadata, hadDeletes)}
	if record.UUID == t.Metadata.TableUUID().String() {
		f.Compaction = record.Compaction.Decision.Reason
	}
	f.MetadataBytes = metadataBytes(ctx, t)
	return f
}

func metadataBytes(ctx context.Context, t *catalog.Table) int64 {
	if t.Stored != nil && t.Stored.Size > 0 {
		return t.Stored.Size
	}
	// A REST catalog can be open to someone whose storage is not. That only skips one check.
	size, _ := t.Store.Size(ctx, t.MetadataLocation)
	return size
}

// recentJobs includes those that ran under the table's former names.
func (e Examiner) recentJobs(ctx context.Context, t *catalog.Table) (recent []job.Job, _ error) {
	renames, err := e.Ledger.RenamesOf(ctx, t.Metadata.TableUUID().String())
	if err != nil {
		return nil, err
	}
	for _, name := range renames.Sources(t.Name) {
		jobs, err := e.recentJobsAs(ctx, t, name)
		if err != nil {
			return nil, err
		}
		recent = append(recent, jobs...)
	}
	return recent, nil
}

func (e Examiner) recentJobsAs(ctx context.Context, t *catalog.Table, name names.Table) (recent []job.Job, _ error) {
	var seen int
	for j, err := range e.Ledger.TableJobs(ctx, name) {
		seen++
		if err != nil || seen > newestJobs {
			return recent, err
		}
		if j.Status != job.Running && j.TableUUID == t.Metadata.TableUUID().String() && e.Now.Sub(j.Finished) < advice.Recent {
			recent = append(recent, j)
		}
	}
	return recent, nil
}
