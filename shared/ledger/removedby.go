package ledger

import (
	"context"
	"fmt"

	"sinter/shared/expiry/listing"
	"sinter/shared/job"
)

// ExpiredBy returns the list of what an expiry set out to remove. The job's own record has only counts, because each step rewrites it.
func (l Ledger) ExpiredBy(j job.Job) Record[listing.Listing] {
	return record[listing.Listing](l, "expired-by/"+j.ID, "snapshots").until(j.Started.Add(Retention))
}

// ListExpired stores that list.
func (l Ledger) ListExpired(ctx context.Context, j job.Job, expired listing.Listing) error {
	if err := l.ExpiredBy(j).Set(ctx, expired); err != nil {
		return fmt.Errorf("store the list of snapshots to expire: %w", err)
	}
	return nil
}

// DeletedBy returns the first of the files that a purge has deleted.
func (l Ledger) DeletedBy(ctx context.Context, purge job.Job, most int) (files []job.Dead, _ error) {
	for d, err := range decoded[deletions](l.startingWith(ctx, "deletions/"+string(purge.Table), purge.ID+"/")) {
		if err != nil {
			return nil, err
		}
		batch, err := unpack(d.Packed)
		if err != nil {
			return nil, fmt.Errorf("a deletion record of job %s is unreadable: %w", d.Job, err)
		}
		files = append(files, batch...)
		if len(files) >= most {
			return files[:most], nil
		}
	}
	return files, nil
}

// TotalDeletedBy sums all the files on record for a purge.
func (l Ledger) TotalDeletedBy(ctx context.Context, purge job.Job) (job.Amount, error) {
	var deleted job.Tally
	for d, err := range decoded[deletions](l.startingWith(ctx, "deletions/"+string(purge.Table), purge.ID+"/")) {
		if err != nil {
			return job.Amount{}, err
		}
		batch, err := unpack(d.Packed)
		if err != nil {
			return job.Amount{}, fmt.Errorf("a deletion record of job %s is unreadable: %w", d.Job, err)
		}
		deleted = deleted.With(batch...)
	}
	return deleted.Total(), nil
}
