package handlers_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/batches"
	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/work"
)

// unreadable fails the reads of the files whose location holds part.
type unreadable struct {
	objects.Store
	part string
	err  error
}

func (u unreadable) Get(ctx context.Context, location string) ([]byte, error) {
	if strings.Contains(location, u.part) {
		return nil, u.err
	}
	return u.Store.Get(ctx, location)
}

func TestAFailedReadOfAPendingPurgeCutsNoGracePeriodShort(t *testing.T) {
	for _, ofBatch := range []bool{false, true} {
		for _, err := range []error{errors.New("connection reset"), objects.ErrNotFound} {
			d := newDirty(t, nil)
			before := d.stored()
			d.runByHand(job.Expiry, 3*day)
			purge := d.jobsOf(job.Purge)[0]
			name := purge.Cleanup.Batches
			if ofBatch {
				name = must(work.Load[batches.All](d.ctx, d.Work.Shelf(purge.Cleanup.Shelf), name))[0].Name
			}
			d.Work.Store = unreadable{d.Work.Store, name, err}

			d.runByHand(job.Orphans, 0)

			require.Empty(t, d.goneFrom(before))
			require.Equal(t, job.Failed, d.jobsOf(job.Orphans)[0].Status)
			require.Contains(t, d.notes(job.Orphans), purge.ID)
		}
	}
}

// padded answers for the batches of the series "pad" with one file each.
type padded struct{ objects.Store }

func (p padded) Get(ctx context.Context, location string) ([]byte, error) {
	if before, _, found := strings.Cut(location, ".pad-"); found {
		location = before + ".pad.json"
	}
	return p.Store.Get(ctx, location)
}

func TestEveryBatchOfALargePendingPurgeKeepsItsGracePeriod(t *testing.T) {
	d := newDirty(t, nil)
	before := d.stored()
	d.runByHand(job.Expiry, 3*day)
	order := d.jobsOf(job.Purge)[0].Cleanup
	shelf := d.Work.Shelf(order.Shelf)
	all := append(batches.All{{Name: "pad", Count: 1001}}, must(work.Load[batches.All](d.ctx, shelf, order.Batches))...)
	require.NoError(t, work.Open[batches.All](shelf, order.Batches).Write(d.ctx, all))
	require.NoError(t, work.Open[[]job.Dead](shelf, "pad").Write(d.ctx, []job.Dead{{Location: d.root + "/data/gone.parquet"}}))
	d.Work.Store = padded{d.Work.Store}
	stray := d.plant("/data/stray.parquet")

	d.runByHand(job.Orphans, 0)

	require.Equal(t, stray, d.goneFrom(append(before, stray...)))
}

func TestPendingPurgesAreReadOverManyTurns(t *testing.T) {
	d := newDirty(t, nil)
	for i := range 3 {
		d.plant(fmt.Sprintf("/data/stray-%d.parquet", i))
		d.runByHand(job.Orphans, 3*day)
	}
	before := d.stored()
	d.turn = time.Nanosecond
	d.runByHand(job.Orphans, 0)
	require.Equal(t, job.Succeeded, d.jobsOf(job.Orphans)[3].Status)
	require.Empty(t, d.goneFrom(before))
}
