package rows

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/habits"
	"sinter/shared/health"
	"sinter/shared/job"
)

// UndoesKey, in the summary of an undo's snapshot, lists the snapshots that it undid.
const UndoesKey = "sinter.undoes"

// IsUndo reports whether a snapshot has brought rows back.
func IsUndo(s table.Snapshot) bool { return health.Property(&s, UndoesKey) != "" }

// Chain is main from just before a lifecycle run to its head.
type Chain struct {
	// Snapshots are oldest first. There are none if the whole run has been undone.
	Snapshots []*table.Snapshot
	// Removals are the run's that have not been undone.
	Removals map[int64]bool
}

// ChainOf finds the snapshots of a run's jobs on main. It does no I/O, and returns a job.Refusal if main no longer has them.
func ChainOf(m table.Metadata, run []job.Job) (Chain, error) {
	c := Chain{Removals: map[int64]bool{}}
	ancestors := slices.Collect(health.Ancestors(m, m.CurrentSnapshot()))
	accounted := map[string]bool{}
	oldest := -1
	for i, s := range ancestors {
		id := strconv.FormatInt(s.SnapshotID, 10)
		// A commit may have landed that its job has yet to record.
		ofRun := slices.ContainsFunc(run, func(j job.Job) bool { return j.ID == health.Property(s, habits.JobKey) })
		if ofRun && !accounted[id] {
			c.Removals[s.SnapshotID] = true
			oldest = i
		}
		accounted[id] = true
		for undone := range strings.SplitSeq(health.Property(s, UndoesKey), ",") {
			accounted[undone] = true
		}
	}
	for _, j := range run {
		for _, id := range j.Snapshots {
			if !accounted[id] {
				return Chain{}, lost(m, id)
			}
		}
	}
	switch {
	case oldest < 0:
		return c, nil
	case oldest == len(ancestors)-1:
		return Chain{}, job.Refusal("the snapshot from before it has expired; " + undoExpiry)
	}
	c.Snapshots = ancestors[:oldest+2]
	slices.Reverse(c.Snapshots)
	return c, nil
}

const undoExpiry = "if that expiry's files are still there, and the catalog is not a REST one, undo it first, with --task expire"

func lost(m table.Metadata, id string) error {
	number, _ := strconv.ParseInt(id, 10, 64) // a job's record has only numbers
	if m.SnapshotByID(number) != nil {
		return job.Refusef("its snapshot %s is not in the history of main: the table was rolled back, or later snapshots have expired", id)
	}
	return job.Refusef("its snapshot %s has expired; %s", id, undoExpiry)
}

// Undoes is the value of UndoesKey for the snapshot that undoes the removals.
func (c Chain) Undoes() string {
	var ids []string
	for _, id := range slices.Sorted(maps.Keys(c.Removals)) {
		ids = append(ids, fmt.Sprint(id))
	}
	return strings.Join(ids, ",")
}

// Writes sorts the writers' commits since the run began.
//
// A statement found its rows by reading the table, and did not see the removed ones, so it may have been meant for them too.
// The others only add rows or delete them by key, which reaches the removed rows when they are back.
func (c Chain) Writes() (statements, others []int64) {
	for _, s := range c.Snapshots[1:] {
		isMaintenance := health.Property(s, habits.JobKey) != "" || health.Operation(s) == table.OpReplace
		switch {
		case isMaintenance:
		case health.Operation(s) == table.OpAppend || deletesByKey(s):
			others = append(others, s.SnapshotID)
		default:
			statements = append(statements, s.SnapshotID)
		}
	}
	return statements, others
}

// deletesByKey allows position deletes too. An upsert has them for the rows of its own commit.
func deletesByKey(s *table.Snapshot) bool {
	keys, _ := health.Count(s, "added-equality-deletes")
	removedFiles, _ := health.Count(s, "deleted-data-files")
	upserts := keys > 0 || health.Property(s, "flink.job-id") != ""
	return upserts && removedFiles == 0 && health.Property(s, "replace-partitions") == ""
}
