package handlers_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/catalog"
	"sinter/shared/job"
	"sinter/shared/names"
	"sinter/shared/objects"
	"sinter/shared/policy"
)

// registerCopy adds a table that points at the metadata from before the compaction.
func (d *dirty) registerCopy(name names.Table) {
	log := slices.Collect(d.table().Metadata().PreviousFiles())
	must(d.lake.CreateTable(d.ctx, name.Parts(), sample.Orders))
	require.NoError(d.t, d.lake.Repoint(d.ctx, name, log[len(log)-1].MetadataFile))
}

type throttled struct {
	catalog.Catalog
	name names.Table
	left *int
}

func (c throttled) Load(ctx context.Context, name names.Table) (*catalog.Table, error) {
	if name == c.name && *c.left > 0 {
		*c.left--
		return nil, errors.New("ThrottlingException")
	}
	return c.Catalog.Load(ctx, name)
}

func TestANeighbourThatFailsToLoadForNowIsNotTakenForAbsent(t *testing.T) {
	for failures, want := range map[int]string{1: "db.copy also uses", 100: "ThrottlingException"} {
		d := newDirty(t, nil)
		d.registerCopy("db.copy")
		d.Catalog = throttled{d.Catalog, "db.copy", &failures}
		before := d.stored()
		d.runByHand(job.Expiry, 0)
		require.Empty(t, d.goneFrom(before))
		require.Contains(t, d.notes(job.Expiry), want)
	}
}

func TestANeighbourWithDamagedMetadataIsNotedAndStopsNothing(t *testing.T) {
	for name, content := range map[string][]byte{"missing": nil, "not JSON": []byte("{cut"), "empty": {}, "of a later format": []byte(`{"format-version": 9}`)} {
		t.Run(name, func(t *testing.T) {
			d := newDirty(t, nil)
			const metadata = "s3://lake/elsewhere/metadata/00001-a.metadata.json"
			if content != nil {
				require.NoError(t, objects.Put(d.ctx, d.store, metadata, content))
			}
			d.create("db.broken", nil)
			require.NoError(t, d.lake.Repoint(d.ctx, "db.broken", metadata))
			before, freed := d.stored(), d.freed()
			d.runByHand(job.Expiry, 0)
			require.Contains(t, d.notes(job.Expiry), "not compared for a shared location: load table db.broken")
			require.ElementsMatch(t, freed, d.goneFrom(before))
		})
	}
}

func TestATableRestoredUnderAKnownNameStopsThePurge(t *testing.T) {
	d := newDirty(t, nil)
	d.create("db.restored", nil)
	log := slices.Collect(d.table().Metadata().PreviousFiles())
	d.sweep()
	require.NoError(t, d.lake.Repoint(d.ctx, "db.restored", log[len(log)-1].MetadataFile))
	before := d.stored()
	d.afterGrace()
	require.Empty(t, d.goneFrom(before))
	require.Contains(t, d.notes(job.Purge), "db.restored also uses")
}

func TestOurOwnCommitsToAStaleCatalogEntryDoNotHideTheRealHistory(t *testing.T) {
	for _, codec := range []string{"none", "gzip"} {
		r := newRig(t)
		d := &dirty{rig: r, Table: r.create("db.orders", map[string]string{"write.metadata.compression-codec": codec})}
		d.store = must(r.Storage(r.ctx, d.Name))
		stale := d.table().MetadataLocation()
		for range 2 {
			require.NoError(t, d.Append(d.ctx, 1, 4))
		}
		before := d.stored()
		require.NoError(t, d.lake.Repoint(d.ctx, d.Name, stale))
		d.now = d.now.Add(4 * day)
		d.set(policy.DeleteEnable, "enable")
		d.pass()
		d.afterGrace()
		require.Empty(t, d.goneFrom(before))
		require.Contains(t, d.notes(job.Orphans), "another catalog")
	}
}
