package snapshot

import (
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/partition"
)

// Summary keys of sinter's own. The chunks tell a later invocation what landed.
const (
	jobKey    = "sinter.job-id"
	chunksKey = "sinter.chunks"
)

func (r Replace) summary(parent *table.Snapshot, chunks []int) *table.Summary {
	var before, after job.Files
	var numbers []string
	partitions := partition.Set{}
	for _, n := range chunks {
		rewrite := r.Rewrites[n]
		before, after, numbers = before.Plus(rewrite.Before()), after.Plus(rewrite.After()), append(numbers, strconv.Itoa(n))
		partitions.Add(rewrite.Partition)
	}
	counts := map[string]int64{
		"deleted-data-files": int64(before.Count), "deleted-records": before.Rows, "removed-files-size": before.Bytes,
		"added-data-files": int64(after.Count), "added-records": after.Rows, "added-files-size": after.Bytes,
		"changed-partition-count": int64(len(partitions)),
	}
	changes := map[string]int64{"total-data-files": int64(after.Count - before.Count), "total-files-size": after.Bytes - before.Bytes}
	summary := replaceSummary(r.Job, parent, counts, changes)
	summary.Properties[chunksKey] = strings.Join(numbers, ",")
	return summary
}

// replaceSummary adds to counts the parent's totals, as far as it has them, with changes applied.
func replaceSummary(jobID string, parent *table.Snapshot, counts, changes map[string]int64) *table.Summary {
	for _, total := range []string{"total-data-files", "total-files-size", "total-records", "total-delete-files", "total-position-deletes", "total-equality-deletes"} {
		if was, known := health.Count(parent, total); known && was+changes[total] >= 0 {
			counts[total] = was + changes[total]
		}
	}
	props := iceberg.Properties{"engine-name": "sinter", jobKey: jobID}
	for key, n := range counts {
		props[key] = strconv.FormatInt(n, 10)
	}
	return &table.Summary{Operation: table.OpReplace, Properties: props}
}

// outcomeOf reads back which chunks an earlier attempt committed.
func (r Replace) outcomeOf(landed *table.Snapshot) Outcome {
	outcome := r.rejectAll("another commit changed its files")
	if landed.Summary != nil {
		for number := range strings.SplitSeq(landed.Summary.Properties[chunksKey], ",") {
			if n, err := strconv.Atoi(number); err == nil {
				delete(outcome.Rejected, n)
			}
		}
	}
	return outcome
}
