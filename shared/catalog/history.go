package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
)

// History is the part of a table's metadata that expiry removes from. Its JSON is that of a metadata file.
type History struct {
	Snapshots           []table.Snapshot                `json:"snapshots,omitempty"`
	Log                 []table.SnapshotLogEntry        `json:"snapshot-log,omitempty"`
	Refs                map[string]table.SnapshotRef    `json:"refs,omitempty"`
	Statistics          []table.StatisticsFile          `json:"statistics,omitempty"`
	PartitionStatistics []table.PartitionStatisticsFile `json:"partition-statistics,omitempty"`
}

// HistoryOf returns all of a table's history.
func HistoryOf(m table.Metadata) History {
	return History{
		Snapshots:           borrow.Snapshots(m),
		Log:                 slices.Collect(m.SnapshotLogs()),
		Refs:                maps.Collect(m.Refs()),
		Statistics:          slices.Collect(m.Statistics()),
		PartitionStatistics: slices.Collect(m.PartitionStatistics()),
	}
}

// IDs returns the ids of the snapshots.
func (h History) IDs() map[int64]bool {
	ids := make(map[int64]bool, len(h.Snapshots))
	for _, s := range h.Snapshots {
		ids[s.SnapshotID] = true
	}
	return ids
}

// Only returns the snapshots that pass keep, with their statistics. The log and the refs stay whole.
func (h History) Only(keep func(id int64) bool) History {
	h.Snapshots = slices.DeleteFunc(slices.Clone(h.Snapshots), func(s table.Snapshot) bool { return !keep(s.SnapshotID) })
	h.Statistics = slices.DeleteFunc(slices.Clone(h.Statistics), func(f table.StatisticsFile) bool { return !keep(f.SnapshotID) })
	h.PartitionStatistics = slices.DeleteFunc(slices.Clone(h.PartitionStatistics),
		func(f table.PartitionStatisticsFile) bool { return !keep(f.SnapshotID) })
	return h
}

// Without returns what the present history lacks of an earlier one, and could take back.
// A ref of the same name, wherever it points, is not replaced.
func (h History) Without(present History) History {
	has := present.IDs()
	lacking := h.Only(func(id int64) bool { return !has[id] })
	maps.Copy(has, lacking.IDs())
	lacking.Refs = maps.Clone(h.Refs)
	maps.DeleteFunc(lacking.Refs, func(name string, ref table.SnapshotRef) bool {
		_, taken := present.Refs[name]
		return taken || !has[ref.SnapshotID]
	})
	return lacking
}

// With returns the history with what it lacks of an earlier one.
func (h History) With(earlier History) History {
	lacking := earlier.Without(h)
	joined := History{
		Snapshots:           interleave(lacking.Snapshots, h.Snapshots),
		Refs:                map[string]table.SnapshotRef{},
		Statistics:          slices.Concat(lacking.Statistics, h.Statistics),
		PartitionStatistics: slices.Concat(lacking.PartitionStatistics, h.PartitionStatistics),
	}
	maps.Copy(joined.Refs, lacking.Refs)
	maps.Copy(joined.Refs, h.Refs)
	joined.Log = extendLog(h.Log, earlier.Log, joined.IDs())
	return joined
}

// interleave merges two lists of snapshots by time, and keeps the order of each.
func interleave(a, b []table.Snapshot) []table.Snapshot {
	merged := make([]table.Snapshot, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if a[0].TimestampMs <= b[0].TimestampMs {
			merged = append(merged, a[0])
			a = a[1:]
		} else {
			merged = append(merged, b[0])
			b = b[1:]
		}
	}
	return append(append(merged, a...), b...)
}

// extendLog puts back the entries that led up to the log's first. It leaves no gap, in which time travel would find the wrong snapshot.
func extendLog(log, earlier []table.SnapshotLogEntry, has map[int64]bool) []table.SnapshotLogEntry {
	if len(log) == 0 {
		return log
	}
	end := slices.Index(earlier, log[0])
	if end < 0 {
		return log
	}
	start := end
	for start > 0 && has[earlier[start-1].SnapshotID] {
		start--
	}
	return slices.Concat(earlier[start:end], log)
}

// Restore is the update that gives a table back what it lacks of an earlier history. It must be the only one of its commit.
//
// Iceberg has no such update, so only a table with TakesBack set accepts it.
type Restore struct{ History }

// ErrCannotRestore means that the catalog writes the metadata itself, and has no way to take a snapshot back.
var ErrCannotRestore = errors.New("the catalog cannot take a snapshot back")

// Action implements table.Update.
func (Restore) Action() string { return "restore-snapshots" }

// Apply implements table.Update. The builder refuses old snapshots, so it is only told that the metadata changes.
// The catalog then puts History.With in the place of the history that was built.
func (Restore) Apply(builder *table.MetadataBuilder) error {
	return builder.RemoveSnapshots(nil, false)
}

// PostCommit implements table.Update.
func (Restore) PostCommit(context.Context, *table.Table, *table.Table) error { return nil }

// RestoreIn returns the Restore among a commit's updates.
func RestoreIn(updates []table.Update) (Restore, bool) {
	for _, update := range updates {
		if restore, is := update.(Restore); is {
			return restore, true
		}
	}
	return Restore{}, false
}
