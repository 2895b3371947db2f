// Package habits reads from a table's snapshots how its writers work. It does no I/O.
package habits

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/due"
	"sinter/shared/health"
)

// JobKey is in the summary of every snapshot of sinter's.
const JobKey = "sinter.job-id"

const (
	// The usual gap is that of the last gapSample commits, if there are at least leastCommits.
	gapSample    = 20
	leastCommits = 4
	// mostStatements are more than a hold lasts for.
	mostStatements = 100
)

// Of reads the history of main.
func Of(m table.Metadata) due.Habits {
	h := due.Habits{
		Overwrites:      isTrue(m.Properties()["write.upsert.enabled"]),
		EqualityDeletes: mayHaveEqualityDeletes(m),
		Unpublished:     unpublished(m),
	}
	var commits []time.Time
	for s := range health.Ancestors(m, m.CurrentSnapshot()) {
		h.Since = committedAt(s)
		if s.ParentSnapshotID == nil {
			h.Since = time.Time{}
		}
		h.UnknownCompactor = h.UnknownCompactor || isUnknownCompaction(s)
		if !isWrite(s) {
			continue
		}
		commits = append(commits, committedAt(s))
		h.Overwrites = h.Overwrites || health.Operation(s) == table.OpOverwrite
		if isStatement(s) {
			h.Statements = append(h.Statements, due.Statement{Snapshot: s.SnapshotID, At: committedAt(s)})
		}
		if len(h.Statements) == mostStatements {
			break
		}
	}
	slices.Reverse(h.Statements)
	h.Gap = usualGap(commits[:min(len(commits), gapSample)])
	return h
}

// usualGap is the median distance between times that are given newest first.
func usualGap(times []time.Time) time.Duration {
	if len(times) < leastCommits {
		return 0
	}
	var gaps []time.Duration
	for i := 1; i < len(times); i++ {
		gaps = append(gaps, times[i-1].Sub(times[i]))
	}
	slices.Sort(gaps)
	return max(gaps[len(gaps)/2], time.Millisecond)
}

// Recent returns the snapshots of main after a time, with their own times, and the last one before them, or nil.
func Recent(m table.Metadata, after time.Time) (recent map[int64]time.Time, before *int64) {
	return RecentUpTo(m, m.CurrentSnapshot(), after)
}

// RecentUpTo is Recent for the branch that has this head, which may be nil.
func RecentUpTo(m table.Metadata, head *table.Snapshot, after time.Time) (recent map[int64]time.Time, before *int64) {
	recent = map[int64]time.Time{}
	for s := range health.Ancestors(m, head) {
		if !committedAt(s).After(after) {
			break
		}
		recent[s.SnapshotID] = committedAt(s)
		before = s.ParentSnapshotID
	}
	return recent, before
}

func mayHaveEqualityDeletes(m table.Metadata) bool {
	head := m.CurrentSnapshot()
	files, filesCounted := health.Count(head, "total-delete-files")
	rows, rowsCounted := health.Count(head, "total-equality-deletes")
	if head == nil || m.Version() < 2 || (filesCounted && files == 0) {
		return false
	}
	return rows > 0 || !rowsCounted
}

// isWrite reports whether a writer made the snapshot, and not sinter or other maintenance.
func isWrite(s *table.Snapshot) bool {
	return health.Property(s, JobKey) == "" && health.Operation(s) != table.OpReplace
}

// isUnknownCompaction goes by the marks that Iceberg's Java library, its engines and sinter leave in a summary.
func isUnknownCompaction(s *table.Snapshot) bool {
	replaced, _ := health.Count(s, "deleted-data-files")
	isJava := strings.HasPrefix(health.Property(s, "iceberg-version"), "Apache Iceberg") || health.Property(s, "spark.app.id") != ""
	return health.Operation(s) == table.OpReplace && replaced > 0 && !isJava && health.Property(s, JobKey) == ""
}

// isStatement leaves out upserts and the replacing of whole partitions, which do not mind a compaction.
func isStatement(s *table.Snapshot) bool {
	equalityDeletes, _ := health.Count(s, "added-equality-deletes")
	upserts := equalityDeletes > 0 || health.Property(s, "flink.job-id") != ""
	rowLevel := health.Operation(s) == table.OpOverwrite || health.Operation(s) == table.OpDelete
	return rowLevel && !upserts && !replacesPartitions(s)
}

func replacesPartitions(s *table.Snapshot) bool {
	return isTrue(health.Property(s, "replace-partitions"))
}

func committedAt(s *table.Snapshot) time.Time { return time.UnixMilli(s.TimestampMs) }

func isTrue(text string) bool { return strings.EqualFold(strings.TrimSpace(text), "true") }
