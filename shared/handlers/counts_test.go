package handlers_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/manifests"
	"sinter/shared/objects"
	"sinter/shared/policy"
)

// editSnapshots changes the snapshots in the stored metadata, oldest first, as another writer would have written them.
func (d *dirty) editSnapshots(edit func(n int, snapshot map[string]any)) {
	location := d.table().MetadataLocation()
	decoder := json.NewDecoder(bytes.NewReader(must(d.store.Get(d.ctx, location))))
	decoder.UseNumber()
	var metadata map[string]any
	require.NoError(d.t, decoder.Decode(&metadata))
	for n, snapshot := range metadata["snapshots"].([]any) {
		edit(n, snapshot.(map[string]any))
	}
	require.NoError(d.t, objects.Put(d.ctx, d.store, location, must(json.Marshal(metadata))))
}

func TestExpiryWorksOnATableWhoseTotalsDrift(t *testing.T) {
	d := newDirty(t, nil)
	require.NoError(t, d.Append(d.ctx, 1, 4))
	d.rows = must(d.Rows(d.ctx))
	d.editSnapshots(func(n int, snapshot map[string]any) {
		summary := snapshot["summary"].(map[string]any)
		summary["total-data-files"] = []string{"100", "200", "300"}[n]
		delete(summary, "total-records")
		delete(summary, "total-files-size")
	})
	require.Subset(t, d.clean(), d.replaced)
	d.requireRows()
}

// cutHeadList leaves the current snapshot's list only its first manifest.
func (d *dirty) cutHeadList() {
	head := d.table().CurrentSnapshot()
	first := must(manifests.List(d.ctx, d.store, head.ManifestList))[:1]
	var cut bytes.Buffer
	require.NoError(d.t, iceberg.WriteManifestList(2, &cut, head.SnapshotID, nil, &head.SequenceNumber, 0, first))
	require.NoError(d.t, objects.Put(d.ctx, d.store, head.ManifestList, cut.Bytes()))
}

func TestExpiryKeepsTheAncestorsOfAListThatHasLostItsEnd(t *testing.T) {
	for name, then := range map[string]func(*dirty){
		"its summary has no totals": func(d *dirty) {
			d.editSnapshots(func(_ int, snapshot map[string]any) { snapshot["summary"] = map[string]any{"operation": "overwrite"} })
		},
		"writers have committed on top of it": func(d *dirty) {
			for range 3 {
				require.NoError(d.t, d.Append(d.ctx, 1, 4))
			}
		},
		"sinter has too": func(d *dirty) {
			require.NoError(d.t, d.Append(d.ctx, 1, 4))
			later := d.now
			d.now = time.Now()
			d.runByHand(job.Manifests, time.Hour)
			d.now = later
			require.Equal(d.t, job.Succeeded, d.jobsOf(job.Manifests)[0].Status)
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDirty(t, nil)
			require.NoError(t, d.Append(d.ctx, 1, 4))
			d.cutHeadList()
			then(d)
			snapshots := len(d.table().Metadata().Snapshots())

			require.Empty(t, d.clean())
			require.Contains(t, d.notes(job.Expiry), "may be cut short")
			require.Len(t, d.table().Metadata().Snapshots(), snapshots)
		})
	}
}

func TestAnExpiredSnapshotWhoseListIsGoneIsRemovedAllTheSame(t *testing.T) {
	d := newDirty(t, nil)
	require.NoError(t, d.store.Delete(d.ctx, d.first().ManifestList))
	d.clean()
	require.Equal(t, job.Succeeded, d.jobsOf(job.Expiry)[0].Status)
	require.Len(t, d.table().Metadata().Snapshots(), 1)
	d.requireRows()
}

func TestATableWithInlineManifestsIsCompactedAndCleanedUp(t *testing.T) {
	r := newRig(t)
	d := &dirty{rig: r, Table: r.create("db.orders", map[string]string{"format-version": "1"})}
	d.store, d.rows = must(r.Storage(r.ctx, d.Name)), must(d.Rows(r.ctx))
	files := d.filesOf(d.first())
	d.editSnapshots(func(_ int, snapshot map[string]any) {
		delete(snapshot, "manifest-list")
		snapshot["manifests"] = files[1:]
	})
	d.sweep()
	require.Len(t, must(d.Files(d.ctx)), 4)
	d.requireRows()

	d.now = d.now.Add(4 * day)
	d.set(policy.DeleteEnable, "enable")
	d.set(policy.RetainLast, "1")
	require.Subset(t, d.clean(), files[1:])
	d.requireRows()
}
