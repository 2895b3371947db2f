package statistics

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/manifests"
	"sinter/shared/objects"
	"sinter/shared/objects/wholeread"
	"sinter/shared/snapshot"
	"sinter/shared/snapshot/partitionstats"
)

// listedColumns keeps the counts of a wide table from filling the job's record.
const listedColumns = 200

// committing is the attempts of one invocation. The job's id is in the name of every file, by which any later one can tell that it landed.
type committing struct {
	task.Commit
	// files were written for the snapshot and beside the statistics file that writtenFor names. They serve again while those stay the same.
	files      snapshot.Statistics
	writtenFor string
	note       string

	// Each attempt sets one of these.
	result              *job.Counted
	partial             string
	rejected, forbidden string
}

func commit(ctx context.Context, order task.Commit) (task.Committed, error) {
	c := &committing{Commit: order}
	dropped, err := c.Producer.SetStatistics(ctx, c.Job.Table, func(t *catalog.Table) (snapshot.Statistics, error) { return c.attempt(ctx, t) })
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		c.result, c.rejected = nil, "the table was dropped or renamed"
	case errors.Is(err, errLost) || errors.Is(err, errSchemaGone):
		c.result, c.rejected = nil, err.Error()
	case err != nil:
		return task.Committed{}, err
	}
	return task.Committed{Forbidden: c.forbidden, Record: c.record, Dropped: dropped}, nil
}

// attempt returns the files to register, or none if nothing is to be committed.
func (c *committing) attempt(ctx context.Context, t *catalog.Table) (none snapshot.Statistics, err error) {
	m, s := t.Metadata, c.Job.Statistics
	c.result = describe(m, c.landed(m), s.Columns)
	if c.result != nil {
		return none, nil
	}
	target := m.SnapshotByID(c.Job.Base)
	if !s.Pinned && !c.Job.More { // Spark looks only at the head, which a compaction may have moved
		target = latestWithValuesOf(m, c.Job.Base, s.Columns)
	}
	c.rejected = c.check(m, target)
	if c.rejected != "" {
		return none, nil
	}

	if state := fmt.Sprint(target.SnapshotID, filesOf(m)[target.SnapshotID].StatisticsPath); state != c.writtenFor {
		if allowed, err := c.admit(ctx, t); !allowed {
			return none, err
		}
		if err := c.write(ctx, t, target); err != nil {
			return none, err
		}
		c.writtenFor = state
	}
	if c.Job.More {
		c.partial = c.files.Sketches.StatisticsPath
		return none, nil
	}
	if allowed, err := c.admit(ctx, t); !allowed {
		return none, err
	}
	c.result = describe(m, c.files, s.Columns)
	return c.files, nil
}

func (c *committing) admit(ctx context.Context, t *catalog.Table) (allowed bool, err error) {
	c.forbidden, err = c.Admit(ctx, t)
	return c.forbidden == "" && err == nil, err
}

// check says why the job's work is of no more use, and is otherwise empty.
func (c *committing) check(m table.Metadata, target *table.Snapshot) string {
	switch {
	case m.TableUUID().String() != c.Job.TableUUID:
		return "the table was dropped and created again"
	case target == nil:
		return fmt.Sprintf("the snapshot %d has expired", c.Job.Base)
	case c.Producer.Now().After(c.Job.Started.Add(job.MaxAge)):
		return "the new files are too old to commit safely"
	}
	return ""
}

// landed returns the files that an earlier attempt has registered.
func (c *committing) landed(m table.Metadata) (found snapshot.Statistics) {
	for file := range m.Statistics() {
		if found.Sketches == nil && strings.Contains(file.StatisticsPath, c.Job.ID) {
			found.Sketches = &file
		}
	}
	for file := range m.PartitionStatistics() {
		if strings.Contains(file.StatisticsPath, c.Job.ID) {
			found.Partitions = &file
		}
	}
	return found
}

func (c *committing) write(ctx context.Context, t *catalog.Table, target *table.Snapshot) (err error) {
	c.files = snapshot.Statistics{}
	if c.Job.Statistics.Columns != nil {
		c.files.Sketches, err = c.writeSketches(ctx, t, target)
	}
	if err != nil || c.Job.More || !lacksPartitionStatistics(t.Metadata, target) {
		return err
	}
	list, err := manifests.WholeList(ctx, wholeread.Store{Store: t.Store}, t.Metadata, target)
	if err != nil {
		return err
	}
	file, err := partitionstats.Write(ctx, t, target, list, c.Job.ID)
	if errors.Is(err, partitionstats.ErrCannot) {
		c.note = err.Error()
		return nil
	}
	c.files.Partitions = &file
	return err
}

func (c *committing) writeSketches(ctx context.Context, t *catalog.Table, target *table.Snapshot) (*table.StatisticsFile, error) {
	blobs, err := joinSketches(ctx, c.Commit, t, target)
	if err != nil {
		return nil, err
	}
	if !c.Job.More {
		kept, err := keptBlobs(ctx, t, target, c.Job.Statistics.Columns)
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, kept...)
	}
	m := t.Metadata
	name := fmt.Sprintf("%s%d-%s-%s.stats", ownPrefix, target.SnapshotID, c.Job.ID, job.NewOwner())
	file, err := writePuffin(ctx, t.Store, objects.Join(layout.MetadataFolder(m.Location(), m.Properties()), name), blobs)
	file.SnapshotID = target.SnapshotID
	return &file, err
}

// describe returns nil if there is no file.
func describe(m table.Metadata, files snapshot.Statistics, columns []int) *job.Counted {
	if files == (snapshot.Statistics{}) {
		return nil
	}
	counted := &job.Counted{Columns: []job.Distinct{}}
	if files.Partitions != nil {
		counted.SnapshotID = files.Partitions.SnapshotID
		counted.PartitionFile = files.Partitions.StatisticsPath
	}
	if files.Sketches == nil {
		return counted
	}
	counted.SnapshotID = files.Sketches.SnapshotID
	counted.File = files.Sketches.StatisticsPath
	schema := m.CurrentSchema()
	for _, b := range files.Sketches.BlobMetadata {
		id, isSketch := columnOf(b)
		name, exists := schema.FindColumnName(id)
		switch {
		case !isSketch || !exists || !slices.Contains(columns, id):
		case len(counted.Columns) == listedColumns:
			counted.Omitted++
		default:
			values, _ := strconv.ParseInt(b.Properties[ndvKey], 10, 64)
			counted.Columns = append(counted.Columns, job.Distinct{Column: name, Values: values})
		}
	}
	return counted
}

func (c *committing) record(j *job.Job) {
	switch {
	case c.result != nil:
		j.Statistics.Result = c.result
		j.EndCommit(job.Done, c.note)
	case c.rejected != "":
		j.EndCommit(job.Rejected, c.rejected)
	case c.partial != "":
		j.Statistics.Partial = c.partial
		j.EndCommit(job.Done, "")
	default: // the partitions have their statistics by now, or can have none
		j.EndCommit(job.Skipped, c.note)
	}
}
