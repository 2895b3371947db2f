package advice

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"sinter/shared/borrow"
	"sinter/shared/bytesize"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/policy"
)

const (
	leastAverageBytes = 10 << 20
	mostMetadataBytes = 10 << 20
	mostSnapshots     = 1000
	// sampled is how many of the newest writes show the writers' habits.
	sampled = 50
)

func recentTasks(f Facts) Check {
	if len(f.Jobs) == 0 && !f.Policy.Enabled(policy.WrittenEnable) && !f.Policy.Enabled(policy.LifecycleEnable) {
		return Check{Status: Skip, Measured: "the table is not maintained"}
	}
	failed := func(j job.Job) bool { return j.Failed() }
	i := slices.IndexFunc(f.Jobs, failed)
	if i < 0 {
		return Check{Status: Pass, Measured: english.Plural(len(f.Jobs), "task", "") + " in the last 3 hours, none failed"}
	}
	last, inARow := f.Jobs[i], 0
	for _, j := range f.Jobs[i:] {
		if j.Kind == last.Kind && !failed(j) {
			break
		}
		if j.Kind == last.Kind {
			inARow++
		}
	}
	measured := fmt.Sprintf("%s failed at %s UTC", last.Kind, last.Finished.UTC().Format(time.DateTime))
	if inARow > 1 {
		measured += fmt.Sprintf(", %d times in a row", inARow)
	}
	return Check{Status: Fail, Measured: measured, Cause: strings.Join(last.Notes(), "; "), Command: f.command("tasks")}
}

// writeSizes are averages over the newest commits that added data.
type writeSizes struct {
	interval                 time.Duration
	commits                  int
	files, partitions, bytes int64
}

func (f Facts) writeSizes() (h writeSizes) {
	var newest, oldest int64
	for _, s := range slices.Backward(borrow.Snapshots(f.Metadata)) {
		files, _ := health.Count(&s, "added-data-files")
		if files == 0 || s.Summary.Operation == table.OpReplace {
			continue
		}
		partitions, _ := health.Count(&s, "changed-partition-count")
		bytes, _ := health.Count(&s, "added-files-size")
		h.files += files
		h.partitions += max(partitions, 1)
		h.bytes += bytes
		h.commits++
		newest = max(newest, s.TimestampMs)
		oldest = s.TimestampMs
		if h.commits == sampled {
			break
		}
	}
	if h.commits > 1 {
		h.interval = time.Duration(newest-oldest) * time.Millisecond / time.Duration(h.commits-1)
	}
	return h
}

// hasty says that writers commit far more often than advised, and is otherwise empty.
func (h writeSizes) hasty() string {
	if h.commits < 5 || h.interval >= time.Minute {
		return ""
	}
	return fmt.Sprintf("writers commit every %s; a streaming checkpoint interval of 3 to 5 minutes is advised", max(h.interval.Round(time.Second), time.Second))
}

func averageFileSize(f Facts) Check {
	totals := f.totals()
	data, deletes := totals.DataFiles, totals.DeleteFiles
	switch {
	case totals.Unknown != "":
		return Check{Status: Skip, Measured: "unknown: " + totals.Unknown}
	case data == 0:
		return Check{Status: Skip, Measured: "the table is empty"}
	}
	average := totals.Bytes / (data + deletes)
	c := Check{Status: Pass, Measured: fmt.Sprintf("%s over %s", bytesize.Format(average), english.Plural(int(data+deletes), "file", ""))}
	if average >= leastAverageBytes || data+deletes == 1 {
		return c
	}
	c.Status = Fail
	c.Command = f.command("compact")
	c.SQL = f.call("rewrite_data_files")
	switch h := f.writeSizes(); {
	case 2*deletes >= data:
		c.Cause = fmt.Sprintf("deletes are never merged: the table has %s %s", humanize.Comma(deletes), english.PluralWord(int(deletes), "delete file", ""))
	case h.commits > 0 && h.files >= 4*h.partitions:
		c.Cause = fmt.Sprintf("each write scatters about %d files over a partition; repartition before writing", h.files/h.partitions)
	case h.commits > 0 && h.partitions >= 20*int64(h.commits):
		c.Cause = fmt.Sprintf("partitions are too fine for their data: a write spreads %s over about %d of them",
			bytesize.Format(h.bytes/int64(h.commits)), h.partitions/int64(h.commits))
	case h.hasty() != "":
		c.Cause = h.hasty()
	default:
		c.Cause = "small writes have not been merged, or the partitions hold too little to merge"
	}
	return f.mindingORC(c)
}

// tooMuchHistory fails with the cause and the fix that a long history has.
func (f Facts) tooMuchHistory(over bool, measured string) Check {
	if !over {
		return Check{Status: Pass, Measured: measured}
	}
	if f.Policy.Nessie {
		return leftToNessie
	}
	causes := []string{"the retention is long for this many commits (" + f.Policy.Retention() + ")"}
	if cleanupOn("")(f).Status == Fail {
		causes[0] = "snapshots are never expired"
	}
	if hasty := f.writeSizes().hasty(); hasty != "" {
		causes = append(causes, hasty)
	}
	return Check{Status: Fail, Measured: measured, Cause: strings.Join(causes, ", and "), Command: f.command("expire"), SQL: f.call("expire_snapshots")}
}

func metadataSize(f Facts) Check {
	if f.MetadataBytes == 0 {
		return Check{Status: Skip, Measured: "the metadata file cannot be read from storage"}
	}
	return f.tooMuchHistory(f.MetadataBytes > mostMetadataBytes, bytesize.Format(f.MetadataBytes))
}

func snapshotCount(f Facts) Check {
	count := len(borrow.Snapshots(f.Metadata))
	return f.tooMuchHistory(count > mostSnapshots, english.Plural(count, "snapshot", ""))
}
