package handlers_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/objects"
	"sinter/shared/policy"
	"sinter/shared/queue"
)

func (d *dirty) first() table.Snapshot { return d.table().Metadata().Snapshots()[0] }

// freed is what expiring the first snapshot frees.
func (d *dirty) freed() []string { return append(d.filesOf(d.first()), d.replaced...) }

func TestExpiryDeletesWhatOnlyExpiredSnapshotsUseAndRecordsWhy(t *testing.T) {
	for name, turn := range map[string]time.Duration{"whole": 0, "cut short at every step": time.Nanosecond} {
		t.Run(name, func(t *testing.T) {
			d := newDirty(t, nil)
			d.turn = turn
			stats := d.plant("/metadata/old.stats", "/metadata/new.stats")
			for i, s := range d.table().Metadata().Snapshots() {
				d.update(table.NewSetStatisticsUpdate(table.StatisticsFile{SnapshotID: s.SnapshotID, StatisticsPath: stats[i], BlobMetadata: []table.BlobMetadata{}}))
			}
			want := append(d.freed(), stats[0])

			require.ElementsMatch(t, want, d.clean())

			d.requireRows()
			require.Len(t, d.table().Metadata().Snapshots(), 1)
			require.Len(t, slices.Collect(d.table().Metadata().SnapshotLogs()), 1)
			reasons := map[job.Reason]int{}
			for deletion, err := range d.Ledger.Deletions(d.ctx, d.Name) {
				reasons[must(deletion, err).Reason]++
			}
			require.Equal(t, map[job.Reason]int{job.ExpiredContent: 20, job.ExpiredManifest: 1, job.ExpiredList: 1, job.ExpiredStatistics: 1}, reasons)
			require.Empty(t, must(os.ReadDir(d.Work.Folder)))
			require.Empty(t, must(d.Ledger.PendingPurges(d.ctx)))
		})
	}
}

func TestAFileThatWasRemovedAndAddedAgainStays(t *testing.T) {
	d := newDirty(t, nil)
	want := slices.DeleteFunc(d.freed(), func(location string) bool { return location == d.replaced[0] })
	d.readd(d.replaced[0])
	gone := d.clean()
	require.Subset(t, gone, want)
	require.NotContains(t, gone, d.replaced[0])
	d.requireRows()
}

// readd commits a file that the table once had.
func (d *dirty) readd(location string) {
	require.NoError(d.t, d.Change(d.ctx, func(tx *table.Transaction) error { return tx.AddFiles(d.ctx, []string{location}, nil, false) }))
	d.rows = must(d.Rows(d.ctx))
}

func TestAMiddleSnapshotExpiresWithoutTheFilesOfATaggedEarlierOne(t *testing.T) {
	d := newDirty(t, nil)
	first, middle, rows := d.first(), *d.table().CurrentSnapshot(), d.rows
	d.update(table.NewSetSnapshotRefUpdate("audit", first.SnapshotID, table.TagRef, 0, 0, 0))
	require.NoError(t, d.Append(d.ctx, 1, 4))

	gone := d.clean()

	require.Contains(t, gone, middle.ManifestList)
	require.False(t, slices.ContainsFunc(gone, func(l string) bool { return strings.HasSuffix(l, ".parquet") }))
	require.Equal(t, rows, must(d.Rows(d.ctx, table.WithSnapshotID(first.SnapshotID))))
}

func TestAnAgedTagGoesWithWhatOnlyItKept(t *testing.T) {
	d := newDirty(t, nil)
	want := d.freed()
	d.update(table.NewSetSnapshotRefUpdate("old", d.first().SnapshotID, table.TagRef, day.Milliseconds(), 0, 0))
	require.ElementsMatch(t, want, d.clean())
	require.Equal(t, 1, d.jobsOf(job.Expiry)[0].Cleanup.Refs)
	d.requireRows()
}

func TestABranchMadeJustBeforeTheCommitKeepsItsSnapshot(t *testing.T) {
	d := newDirty(t, nil)
	before := d.stored()
	d.untilStage(queue.Commit, job.Remove)
	d.update(table.NewSetSnapshotRefUpdate("late", d.first().SnapshotID, table.BranchRef, 0, 0, 0))
	d.drain()
	d.afterGrace()
	require.Empty(t, d.goneFrom(before))
	require.Len(t, d.table().Metadata().Snapshots(), 2)
}

func TestExpirySurvivesACrashOrALostAnswerAfterItsCommit(t *testing.T) {
	for _, crash := range []bool{true, false} {
		d := newDirty(t, nil)
		before, want := d.stored(), d.freed()
		d.untilStage(queue.Commit, job.Remove)
		d.afterCommit = func() error { return errors.New("connection reset") }
		if crash {
			d.dieAfterCommit()
		}
		d.sweep()
		d.afterGrace()
		require.ElementsMatch(t, want, d.goneFrom(before))
		require.Equal(t, 1, d.jobsOf(job.Expiry)[0].Cleanup.Expired)
	}
}

func TestExpiryKeepsThePlanningSnapshotOfARunningCompaction(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.notify(orders)
	r.drainUntil(queue.Commit)
	held := slices.Clone(r.pending)
	for range 3 {
		require.NoError(t, orders.Append(r.ctx, 1, 1))
	}
	r.pending, r.now = nil, time.Now().Add(time.Minute)
	r.set(policy.DeleteEnable, "enable")
	r.set(policy.RetainLast, "1")
	r.set(policy.BeforeDays, "0")
	r.sweep()
	require.Len(t, must(orders.Load(r.ctx)).Metadata().Snapshots(), 4)

	r.pending = held
	r.drain()
	require.Equal(t, job.Succeeded, r.jobs(orders)[0].Status)
	require.Len(t, must(orders.Load(r.ctx)).Metadata().Snapshots(), 1)
}

func TestFilesOutsideTheTableStayUnlessTheirPrefixIsDeclared(t *testing.T) {
	for _, declared := range []bool{false, true} {
		d := newDirty(t, nil)
		want := d.filesOf(d.first())
		d.update(table.NewSetLocationUpdate("s3://lake/moved"))
		owned := d.root + "/metadata"
		if declared {
			want, owned = d.freed(), strings.Replace(d.root, "s3:", "s3a:", 1)
		}
		d.update(table.NewSetPropertiesUpdate(iceberg.Properties{string(policy.OwnedPrefixes): owned}))
		require.ElementsMatch(t, want, d.clean())
		require.Equal(t, !declared, strings.Contains(d.notes(job.Expiry), "kept 20 freed files outside the table's own folders"))
	}
}

func TestGCDisabledStopsExpiryAndOrphanRemoval(t *testing.T) {
	for _, value := range []string{"false", "no", ""} {
		d := newDirty(t, map[string]string{"gc.enabled": value})
		d.plant("/data/orphan.parquet")
		require.Empty(t, d.clean())
		require.Len(t, d.table().Metadata().Snapshots(), 2)
		record := must(d.Ledger.Table(d.Name).Get(d.ctx))
		require.Contains(t, record.Expiry.Decision.Reason, "gc.enabled")
		require.Contains(t, record.Orphans.Decision.Reason, "gc.enabled")
	}
}

func TestAMistypedRetentionDeletesNothing(t *testing.T) {
	for key, value := range map[string]string{string(policy.BeforeDays): "3o", "history.expire.max-ref-age-ms": "soon"} {
		d := newDirty(t, map[string]string{key: value})
		require.Empty(t, d.clean())
		decision := must(d.Ledger.Table(d.Name).Get(d.ctx)).Expiry.Decision
		require.NotEqual(t, ledger.Run, decision.Verdict)
		require.Len(t, d.table().Metadata().Snapshots(), 2)
	}
}

func TestKeepingForeverDoesNotWrapAround(t *testing.T) {
	d := newDirty(t, map[string]string{"history.expire.max-snapshot-age-ms": "9223372036854775807"})
	require.Empty(t, d.clean())
}

func TestDamagedMetadataCancelsTheDeletionAndIsNamed(t *testing.T) {
	atFirstBlock := func(data []byte) []byte { return data[:bytes.Index(data, data[len(data)-16:])+16] }
	damages := map[string]func([]byte) []byte{
		"missing":         nil,
		"empty":           func([]byte) []byte { return []byte{} },
		"cut in a block":  func(data []byte) []byte { return data[:len(data)-30] },
		"cut at a block":  atFirstBlock,
		"not Avro at all": func([]byte) []byte { return []byte("<Error>AccessDenied</Error>") },
	}
	for name, damage := range damages {
		for i, what := range []string{"list", "manifest"} {
			t.Run(what+" "+name, func(t *testing.T) {
				d := newDirty(t, nil)
				d.plant("/data/orphan.parquet")
				victim := d.filesOf(*d.table().CurrentSnapshot())[i]
				if damage == nil {
					require.NoError(t, d.store.Delete(d.ctx, victim))
				} else {
					require.NoError(t, objects.Put(d.ctx, d.store, victim, damage(must(d.store.Get(d.ctx, victim)))))
				}
				require.Empty(t, d.clean())
				for _, kind := range []job.Kind{job.Expiry, job.Orphans} {
					require.Equal(t, job.Failed, d.jobsOf(kind)[0].Status)
					require.Contains(t, d.notes(kind), victim)
				}
			})
		}
	}
}

func TestAPolicyDryRunReportsAndTheRealRunFollowsAtOnce(t *testing.T) {
	d := newDirty(t, nil)
	want := d.freed()
	d.set(policy.DryRun, "enable")
	require.Empty(t, d.clean())
	require.Len(t, d.table().Metadata().Snapshots(), 2)
	require.EqualValues(t, len(want), d.jobsOf(job.Expiry)[0].Found().Total().Count)

	d.set(policy.DryRun, "disable")
	require.ElementsMatch(t, want, d.clean())
}

func TestOurCommitsTrimTheMetadataLogAndPurgeWhatFallsOut(t *testing.T) {
	for _, enabled := range []string{"true", "false"} {
		d := newDirty(t, iceberg.Properties{"write.metadata.previous-versions-max": "1", "write.metadata.delete-after-commit.enabled": enabled})
		d.set(policy.OrphanMinAge, "1000")
		d.sweep()
		d.afterGrace()
		require.Len(t, slices.Collect(d.table().Metadata().PreviousFiles()), 1)
		left := slices.DeleteFunc(d.stored(), func(l string) bool { return !strings.HasSuffix(l, ".metadata.json") })
		require.Len(t, left, map[string]int{"true": 2, "false": 4}[enabled])
		d.requireRows()
	}
}
