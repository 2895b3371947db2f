package habits

import (
	"github.com/apache/iceberg-go/table"

	"sinter/shared/health"
)

// Written adds up the files that the retained snapshots of main have added, as their summaries say: the writers' and sinter's.
func Written(m table.Metadata) (committed, rewritten int64) {
	for s := range health.Ancestors(m, m.CurrentSnapshot()) {
		bytes, _ := health.Count(s, "added-files-size")
		if isWrite(s) {
			committed += bytes
		} else if health.Property(s, JobKey) != "" {
			rewritten += bytes
		}
	}
	return committed, rewritten
}
