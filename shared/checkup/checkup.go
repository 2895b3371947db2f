// Package checkup gathers the facts that advice needs. It only reads.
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
func (e Examiner) Examine(ctx context.Context, name names.Table) (advice.Report, error) {
	facts, err := e.gather(ctx, name)
	if err != nil {
		return advice.Report{}, fmt.Errorf("%s: %w", name, err)
	}
	return advice.Examine(facts), nil
}

func (e Examiner) gather(ctx context.Context, name names.Table) (f advice.Facts, _ error) {
	t, err := e.Catalog.Load(ctx, name)
	if err != nil {
		return f, err
	}
	p, err := levels.Resolve(ctx, e.Ledger, e.Catalog, t)
	if err != nil {
		return f, err
	}
	record, err := e.Ledger.Table(name).Get(ctx)
	if err != nil {
		return f, err
	}
	uuid := t.Metadata.TableUUID().String()
	hadDeletes := record.UUID == uuid && record.HadDeleteFiles || health.ShowsDeleteFiles(t.Metadata)
	f = advice.Facts{Table: name, Metadata: t.Metadata, Policy: p, MergeOnRead: health.IsMergeOnRead(t.Metadata, hadDeletes)}
	// A REST catalog can be open to someone whose storage is not. That only skips one check.
	if data, err := t.Store.Get(ctx, t.MetadataLocation); err == nil {
		f.MetadataBytes = int64(len(data))
	}
	var seen int
	for j, err := range e.Ledger.TableJobs(ctx, name) {
		if seen++; err != nil || seen > newestJobs {
			return f, err
		}
		if j.Status != job.Running && j.TableUUID == uuid && e.Now.Sub(j.Finished) < advice.Recent {
			f.Jobs = append(f.Jobs, j)
		}
	}
	return f, nil
}
