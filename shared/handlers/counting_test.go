package handlers_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/puffin"
	"github.com/apache/iceberg-go/table"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/objects"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/versioned"
	"sinter/shared/work"
)

const stats job.Kind = "stats"

const countingFormat = "4"

// counted is a table of 200 orders in 20 files that nothing maintains.
type counted struct {
	*dirty
	mu sync.Mutex
	// opened has the data files that were read.
	opened map[string]bool
}

func newCounted(t *testing.T, props map[string]string) *counted {
	r := newRig(t)
	r.set(policy.WrittenEnable, "disable")
	c := &counted{dirty: &dirty{rig: r, Table: r.create("db.orders", props)}, opened: map[string]bool{}}
	c.store, c.root = must(r.Storage(r.ctx, c.Name)), c.table().Location()
	r.wrap = func(store objects.Store) objects.Store { return openSpy{store, c} }
	return c
}

type openSpy struct {
	objects.Store
	of *counted
}

func (s openSpy) ReadAt(ctx context.Context, location string, offset int64, into []byte) error {
	s.of.mu.Lock()
	if strings.Contains(location, "/data/") {
		s.of.opened[location] = true
	}
	s.of.mu.Unlock()
	return s.Store.ReadAt(ctx, location, offset, into)
}

func (c *counted) ask(order job.Order) {
	clear(c.opened)
	_, err := c.Submit(c.ctx, c.Name, stats, ledger.Submission{Trigger: "console", TableUUID: c.table().Metadata().TableUUID().String(), Order: order})
	require.NoError(c.t, err)
}

// run does the task for a person, and returns the plan's reason.
func (c *counted) run(order job.Order) string {
	c.ask(order)
	c.drain()
	return c.record(c.Table).Submitted[stats].Decision.Reason
}

// after has policy look at the table some time later.
func (c *counted) after(wait time.Duration) {
	clear(c.opened)
	c.now = c.now.Add(wait)
	c.notify(c.Table)
	c.drain()
}

func (c *counted) lastJob() job.Job { return c.jobs(c.Table)[len(c.jobs(c.Table))-1] }

func (c *counted) headFile() (file table.StatisticsFile) {
	head := c.table().CurrentSnapshot().SnapshotID
	for _, f := range c.history().Statistics {
		if f.SnapshotID == head {
			file = f
		}
	}
	return file
}

// distinct returns what the head's statistics say of a column, or -1.
func (c *counted) distinct(column string) int {
	field, _ := c.table().Schema().FindFieldByName(column)
	for _, blob := range c.headFile().BlobMetadata {
		if blob.Type == table.BlobTypeApacheDatasketchesThetaV1 && int(blob.Fields[0]) == field.ID {
			return must(strconv.Atoi(blob.Properties["ndv"]))
		}
	}
	return -1
}

func (c *counted) deleteBelow(id int64) {
	c.update(table.NewSetPropertiesUpdate(iceberg.Properties{"write.delete.mode": "merge-on-read"}))
	require.NoError(c.t, c.Change(c.ctx, func(tx *table.Transaction) error {
		return tx.Delete(c.ctx, iceberg.LessThan(iceberg.Reference("id"), id), nil)
	}))
}

// filesByPartition reads the head's partition statistics with parquet-go.
func (d *dirty) filesByPartition() map[string]int {
	type row struct {
		Partition struct {
			Region string `parquet:"region,optional"`
		} `parquet:"partition"`
		Files int32 `parquet:"data_file_count"`
	}
	files := map[string]int{}
	for _, file := range d.history().PartitionStatistics {
		if file.SnapshotID != d.table().CurrentSnapshot().SnapshotID {
			continue
		}
		data := must(d.store.Get(d.ctx, file.StatisticsPath))
		for _, r := range must(parquet.Read[row](bytes.NewReader(data), file.FileSizeInBytes)) {
			files[r.Partition.Region] = int(r.Files)
		}
	}
	return files
}

func TestStatisticsAreCommittedOnceWithoutASnapshotAndThenFromNewFilesAlone(t *testing.T) {
	for _, version := range []string{"1", "2", "3"} {
		c := newCounted(t, map[string]string{"format-version": version})
		c.copies = func(queue.Name) int { return 2 }
		c.run(job.Order{})
		require.Equal(t, []int{200, 4, 2}, []int{c.distinct("id"), c.distinct("region"), c.distinct("gift")})
		require.Equal(t, map[string]int{"africa": 5, "americas": 5, "asia": 5, "europe": 5}, c.filesByPartition())
		require.Len(t, c.history().Snapshots, 1)

		before := c.table().MetadataLocation()
		require.Contains(t, c.run(job.Order{}), "up to date")
		require.Equal(t, before, c.table().MetadataLocation())

		require.NoError(t, c.Change(c.ctx, func(tx *table.Transaction) error {
			return tx.UpdateSchema(true, false).AddColumn([]string{"later"}, iceberg.PrimitiveTypes.Int32, "", false, nil).Commit()
		}))
		require.NoError(t, c.Append(c.ctx, 1, 40))
		c.update(table.NewRemovePropertiesUpdate([]string{table.DefaultNameMappingKey})) // with one, any file may have had the column
		require.Contains(t, c.run(job.Order{}), "by reading 4 new data files")
		require.Len(t, c.opened, 4)
		require.Equal(t, []int{240, 4, 0}, []int{c.distinct("id"), c.distinct("region"), c.distinct("later")})
	}
}

func TestAPromotedColumnIsCountedAnew(t *testing.T) {
	c := newCounted(t, nil)
	c.run(job.Order{})
	require.Equal(t, 20, c.distinct("quantity"))
	require.NoError(t, c.Append(c.ctx, 1, 40))
	require.NoError(t, c.Change(c.ctx, func(tx *table.Transaction) error {
		promotion := table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: iceberg.PrimitiveTypes.Int64, Valid: true}}
		return tx.UpdateSchema(true, false).UpdateColumn([]string{"quantity"}, promotion).Commit()
	}))
	c.run(job.Order{})
	require.Equal(t, []int{20, 240}, []int{c.distinct("quantity"), c.distinct("id")})
}

func TestARestoredColumnIsNotCountedWithTheValuesThatACompactionLeftOut(t *testing.T) {
	for _, duringCount := range []bool{false, true} {
		c := newCounted(t, nil)
		require.NoError(t, c.Change(c.ctx, func(tx *table.Transaction) error {
			return tx.UpdateSchema(true, false).UpdateColumn([]string{"quantity"}, table.ColumnUpdate{Required: iceberg.Optional[bool]{Valid: true}}).Commit()
		}))
		whole := c.table().Schema().ID
		c.ask(job.Order{})
		c.drainUntil(queue.Commit)
		if !duringCount {
			c.drain()
		}
		held := c.pending
		c.pending = nil

		require.NoError(t, c.Change(c.ctx, func(tx *table.Transaction) error {
			return tx.UpdateSchema(true, false).DeleteColumn([]string{"quantity"}).Commit()
		}))
		require.NoError(t, c.submit(c.Table, job.Compaction, job.Order{}))
		c.drain()
		c.update(table.NewSetCurrentSchemaUpdate(whole))
		c.pending = held
		c.drain()

		c.run(job.Order{})
		require.Equal(t, []int{0, 200}, []int{c.distinct("quantity"), c.distinct("id")})
		require.Contains(t, c.run(job.Order{}), "up to date")
	}
}

func TestPolicyKeepsItsIntervalAndRecountsOnlyAfterManyDeletes(t *testing.T) {
	c := newCounted(t, nil)
	c.set(policy.StatsEnable, "enable")
	c.sweep()
	require.Equal(t, 200, c.distinct("id"))
	require.Len(t, c.jobs(c.Table), 1)

	for range 3 {
		require.NoError(t, c.Append(c.ctx, 1, 4))
		c.after(time.Minute)
	}
	require.Len(t, c.jobs(c.Table), 1)
	c.now = c.now.Add(time.Hour)
	c.sweep()
	require.Equal(t, 212, c.distinct("id"))
	require.Len(t, c.jobs(c.Table), 2)

	c.deleteBelow(6)
	c.after(2 * time.Hour)
	require.Equal(t, 212, c.distinct("id"), "3% of the rows")
	require.Empty(t, c.opened)
	c.deleteBelow(12)
	c.after(2 * time.Hour)
	require.Equal(t, 200, c.distinct("id"), "6% in all")

	c.deleteOrder(12)
	c.after(2 * time.Hour)
	require.Equal(t, 200, c.distinct("id"))
	c.run(job.Order{})
	require.Equal(t, 199, c.distinct("id"), "a command counts no deleted row")
}

func TestCountsStayRightThroughCompactionRollbackOverwriteAndExpiry(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		c := newCounted(t, map[string]string{"format-version": version})
		first := c.table().CurrentSnapshot().SnapshotID
		requireCounted := func(rows int, reading string) {
			require.Contains(t, c.run(job.Order{}), reading)
			require.Equal(t, rows, c.distinct("id"))
		}
		requireCounted(200, "20 data files")

		require.NoError(t, c.Append(c.ctx, 1, 40))
		require.NoError(t, c.submit(c.Table, job.Compaction, job.Order{}))
		c.drain()
		requireCounted(240, "4 new data files") // they have old and new rows

		c.update(table.NewSetSnapshotRefUpdate(table.MainBranch, first, table.BranchRef, 0, 0, 0))
		require.NoError(t, c.Append(c.ctx, 1, 8))
		requireCounted(208, "4 new data files")

		c.deleteOrder(7)
		requireCounted(207, "24 data files")

		second := c.table().CurrentSnapshot().SnapshotID
		require.NoError(t, c.Append(c.ctx, 1, 4))
		gap := c.table().CurrentSnapshot().SnapshotID
		require.NoError(t, c.Append(c.ctx, 1, 4))
		c.update(table.NewRemoveSnapshotsUpdate([]int64{gap}, false))
		require.NotNil(t, c.table().SnapshotByID(second))
		requireCounted(215, "32 data files")
	}
}

func TestErasureNamesTheSketchesThatStillHaveADeletedRow(t *testing.T) {
	c := newCounted(t, nil)
	c.set(policy.StatsEnable, "enable")
	c.sweep()
	c.deleteBelow(2)
	c.after(2 * time.Hour)
	require.Equal(t, 200, c.distinct("id"))
	c.set(policy.StatsEnable, "disable")

	c.erase(job.Order{})
	copies := c.erase(job.Order{}).Copies
	require.Len(t, copies, 1)
	require.Equal(t, []string{"statistics", c.headFile().StatisticsPath}, []string{copies[0].Kind, copies[0].Name})

	c.run(job.Order{})
	require.Equal(t, 198, c.distinct("id"))
	require.Empty(t, c.erase(job.Order{}).Copies)
}

func TestStatisticsWhoseCommitSeemedToFailLandOnce(t *testing.T) {
	c := newCounted(t, nil)
	var commits int
	c.afterCommit = func() error {
		commits++
		return errors.New("the connection was reset")
	}
	c.run(job.Order{})
	require.Equal(t, 1, commits)
	require.Equal(t, job.Succeeded, c.lastJob().Status)
	require.Equal(t, job.Distinct{Column: "id", Values: 200}, c.lastJob().Statistics.Result.Columns[0])
}

func TestStatisticsGoToTheSnapshotThatWasCountedOrToItsCompaction(t *testing.T) {
	c := newCounted(t, nil)
	c.ask(job.Order{})
	c.drainUntil(queue.Commit)
	held := c.pending
	c.pending = nil
	require.NoError(t, c.submit(c.Table, job.Compaction, job.Order{}))
	c.drain()
	compacted := c.table().CurrentSnapshot().SnapshotID
	require.NoError(t, c.Append(c.ctx, 1, 40))
	c.pending = held
	c.drain()
	require.Len(t, c.history().Statistics, 1)
	require.Equal(t, compacted, c.history().Statistics[0].SnapshotID)

	c.run(job.Order{})
	require.Len(t, c.opened, 4)
	require.Equal(t, 240, c.distinct("id"))

	first := c.history().Snapshots[0].SnapshotID
	c.run(job.Order{SnapshotID: &first, Columns: []string{"ID"}})
	require.Equal(t, first, c.lastJob().Statistics.Result.SnapshotID)
	require.Equal(t, []job.Distinct{{Column: "id", Values: 200}}, c.lastJob().Statistics.Result.Columns)
}

func TestALargeTableIsCountedInRoundsAndCommittedOnce(t *testing.T) {
	c := newCounted(t, nil)
	require.NoError(t, c.Append(c.ctx, 30, 4))
	var commits int
	c.afterCommit = func() error {
		commits++
		return nil
	}
	reason := c.run(job.Order{Columns: []string{"id"}, Options: map[string]string{"max-file-group-size-bytes": "1"}})
	require.Contains(t, reason, "by reading 140 data files")
	rounds := c.jobs(c.Table)
	require.Len(t, rounds, 2)
	require.Equal(t, 140, rounds[0].Read().Count+rounds[1].Read().Count)
	require.Equal(t, 1, commits)
	require.Equal(t, 320, c.distinct("id"))
}

func TestOtherBlobsAreKeptAndTheReplacedFileBecomesAnOrphan(t *testing.T) {
	c := newCounted(t, nil)
	head, theirs := c.table().CurrentSnapshot().SnapshotID, c.root+"/metadata/theirs.stats"
	var data bytes.Buffer
	w := must(puffin.NewWriter(&data))
	must(w.AddBlob(puffin.BlobMetadataInput{Type: "an-index", SnapshotID: head, Fields: []int32{1}}, []byte("its bytes")))
	require.NoError(t, errors.Join(w.Finish(), objects.Put(c.ctx, c.store, theirs, data.Bytes())))
	index := table.BlobMetadata{Type: "an-index", SnapshotID: head, Fields: []int32{1}}
	c.update(table.NewSetStatisticsUpdate(table.StatisticsFile{SnapshotID: head, StatisticsPath: theirs, BlobMetadata: []table.BlobMetadata{index}}))

	c.run(job.Order{Columns: []string{"region"}})
	c.run(job.Order{Columns: []string{"id"}})
	require.Equal(t, []int{200, 4, -1}, []int{c.distinct("id"), c.distinct("region"), c.distinct("gift")})
	require.Contains(t, c.run(job.Order{Columns: []string{"id", "region"}}), "up to date")
	blobs := must(must(puffin.NewReader(bytes.NewReader(must(c.store.Get(c.ctx, c.headFile().StatisticsPath))))).ReadAllBlobs())
	require.Len(t, blobs, 3)
	require.Equal(t, "its bytes", string(blobs[2].Data))

	// A sketch that is taken over from an ancestor lacks the new rows, so nothing is built on it.
	require.NoError(t, c.Append(c.ctx, 1, 40))
	c.run(job.Order{Columns: []string{"region"}})
	require.Equal(t, 200, c.distinct("id"))
	c.run(job.Order{Columns: []string{"id"}})
	require.Equal(t, 240, c.distinct("id"))
	require.Len(t, c.opened, 4)

	c.set(policy.WrittenEnable, "enable")
	c.set(policy.CompactEnable, "disable")
	c.set(policy.DeleteEnable, "enable")
	c.set(policy.RetainLast, "1")
	c.days(5)
	left := slices.DeleteFunc(c.stored(), func(location string) bool { return !strings.Contains(location, "stats") })
	require.ElementsMatch(t, []string{c.headFile().StatisticsPath, c.history().PartitionStatistics[0].StatisticsPath}, left)
}

func TestADamagedStatisticsFileIsReplacedAndAMissingDataFileStopsTheCount(t *testing.T) {
	c := newCounted(t, nil)
	c.run(job.Order{})
	require.NoError(t, objects.Put(c.ctx, c.store, c.headFile().StatisticsPath, []byte("junk")))
	c.run(job.Order{})
	require.Len(t, c.opened, 20)
	require.Equal(t, 200, c.distinct("id"))

	c.deleteBelow(1)
	gone := must(c.Files(c.ctx))[0].FilePath()
	require.NoError(t, c.store.Delete(c.ctx, gone))
	c.set(policy.StatsEnable, "enable")
	c.run(job.Order{})
	failed := slices.IndexFunc(c.jobs(c.Table), func(j job.Job) bool { return j.Status == job.Failed })
	require.Contains(t, c.jobs(c.Table)[failed].Notes(), "data file "+gone+" is missing; restore it, or remove it from the table")
}

func TestAStoredCountLosesNoFieldAndHasAFormatThatOlderBuildsRefuse(t *testing.T) {
	stored := func(name string) []byte { return must(os.ReadFile(filepath.Join(goldens, countingFormat, name))) }
	keeps[work.Plan](t, stored("0.plan.json"))
	keeps[work.Sketches](t, stored("0.sketches.json"))
	keeps[job.Job](t, stored("job.json"))
	plan := must(versioned.Unmarshal[work.Plan](stored("0.plan.json")))
	require.Contains(t, string(must(versioned.Marshal(plan))), `"format":4`)
}
