// Package advice checks a table's health from its metadata file, its policy and its recent jobs. It does no I/O.
package advice

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
	"sinter/shared/bytesize"
	"sinter/shared/habits"
	"sinter/shared/job"
	"sinter/shared/names"
	"sinter/shared/policy"
)

// Recent is how long a failed task counts.
const Recent = 3 * time.Hour

// Facts are what the checks rest on.
type Facts struct {
	Table    names.Table
	Metadata table.Metadata
	// MetadataBytes is 0 if the file could not be read.
	MetadataBytes int64
	Policy        policy.Policy
	MergeOnRead   bool
	// Jobs are those that ended within Recent, newest first.
	Jobs []job.Job
	// Compaction is as in Report.
	Compaction string
	// Damaged are the table's files that jobs could not read, and that are not restored.
	Damaged []job.DamagedFile
	// Counted takes the place of the summary's totals, if the table LacksTotals.
	Counted *Totals
	// ORC is nil unless the manifests were sampled. It changes no status and no score, only causes and fixes.
	ORC *ORCSample
}

// Status is how a check came out.
type Status string

// A check is skipped where it does not apply, or its figure is unknown.
const (
	Pass Status = "pass"
	Fail Status = "fail"
	Skip Status = "skip"
)

// Level is how much a failure matters.
type Level string

// The levels.
const (
	Required Level = "required"
	Advised  Level = "advised"
)

// Check is the outcome of one check. Only a failed one has a cause and a fix.
type Check struct {
	ID       string `json:"id"`
	Status   Status `json:"status"`
	Level    Level  `json:"level"`
	Measured string `json:"measured"`
	Cause    string `json:"cause,omitempty"`
	Command  string `json:"command,omitempty"`
	SQL      string `json:"sql,omitempty"`
	// Properties are the table properties that mend it, if any do.
	Properties map[string]string `json:"properties,omitempty"`
}

// Report is a table's health.
type Report struct {
	Table names.Table `json:"table"`
	// Score runs from 0 to 100, the best.
	Score       int     `json:"score"`
	DataFiles   int64   `json:"data_files"`
	DeleteFiles int64   `json:"delete_files"`
	Bytes       int64   `json:"bytes"`
	Snapshots   int     `json:"snapshots"`
	Written     Written `json:"written"`
	// Compaction is why compaction last ran or did not, and so why small files are being left. It is empty if nothing has looked.
	Compaction string  `json:"compaction,omitempty"`
	Checks     []Check `json:"checks"`
	// Unknown says why the files could not be counted. Their figures are then 0, and Score is only an upper bound.
	Unknown string        `json:"unknown,omitempty"`
	Damaged []DamagedFile `json:"damaged_files,omitempty"`
}

// Written is the bytes of data and delete files that the retained snapshots of main have added.
type Written struct {
	ByWriters int64 `json:"by_writers"`
	BySinter  int64 `json:"by_sinter"`
	// Amplification is BySinter for each of ByWriters, or 0 if those are none.
	Amplification float64 `json:"amplification"`
}

func writtenTo(m table.Metadata) (w Written) {
	w.ByWriters, w.BySinter = habits.Written(m)
	if w.ByWriters > 0 {
		w.Amplification = math.Round(100*float64(w.BySinter)/float64(w.ByWriters)) / 100
	}
	return w
}

func (w Written) String() string {
	if w.ByWriters == 0 {
		return "unknown, as no retained snapshot says what a writer added"
	}
	return fmt.Sprintf("%.1f (sinter wrote %s, and the writers %s, in the retained snapshots)",
		w.Amplification, bytesize.Format(w.BySinter), bytesize.Format(w.ByWriters))
}

var checks = []struct {
	id    string
	level Level
	run   func(Facts) Check
}{
	{"metadata-cleanup", Advised, metadataCleanup},
	{"bloom-filter", Required, bloomFilter},
	{"metrics-full", Required, metricsFull},
	{"compaction-on", Required, compactionOn},
	{"expiry-on", Advised, cleanupOn("old snapshots, and the files that only they use, are kept for ever")},
	{"orphans-on", Advised, cleanupOn("the files of failed writes are kept for ever")},
	{"recent-tasks", Advised, recentTasks},
	{"average-file-size", Advised, averageFileSize},
	{"metadata-size", Advised, metadataSize},
	{"snapshot-count", Advised, snapshotCount},
	{DamagedFiles, Required, damagedFiles},
}

// Examine runs every check.
func Examine(f Facts) Report {
	totals := f.totals()
	r := Report{
		Table: f.Table, DataFiles: totals.DataFiles, DeleteFiles: totals.DeleteFiles, Bytes: totals.Bytes, Unknown: totals.Unknown,
		Snapshots: len(borrow.Snapshots(f.Metadata)), Written: writtenTo(f.Metadata), Compaction: f.Compaction, Damaged: withFixes(f.Damaged),
	}
	for _, c := range checks {
		outcome := c.run(f)
		outcome.ID, outcome.Level = c.id, c.level
		r.Checks = append(r.Checks, outcome)
	}
	r.Score = r.score()
	return r
}

// Failed returns the checks that failed, those that cost the most points first.
func (r Report) Failed() (failed []Check) {
	for _, c := range r.Checks {
		if c.Status == Fail {
			failed = append(failed, c)
		}
	}
	slices.SortStableFunc(failed, func(a, b Check) int { return cmp.Compare(r.loss(b), r.loss(a)) })
	return failed
}

// score weighs what slows queries today above the settings that will. docs/advice.md has the formula.
func (r Report) score() int {
	loss := tenfolds(r.DeleteFiles+1, 30) * min(float64(r.DeleteFiles)/float64(max(r.DataFiles, 1)), 1)
	for _, c := range r.Failed() {
		loss += r.loss(c)
	}
	return max(100-int(math.Round(loss)), 0)
}

// loss is what a failed check costs. A damaged file alone makes a table unhealthy.
func (r Report) loss(c Check) float64 {
	switch {
	case c.ID == DamagedFiles:
		return 50
	case c.ID == "average-file-size":
		return tenfolds(r.DataFiles, 40)
	case c.ID == "snapshot-count" || c.ID == "metadata-size" || c.ID == "recent-tasks":
		return 10
	case c.Level == Required:
		return 5
	}
	return 2
}

// tenfolds gives 10 points for each tenfold of a count.
func tenfolds(n int64, most float64) float64 { return min(10*math.Log10(float64(max(n, 1))), most) }
