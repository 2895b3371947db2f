// Package orphans decides which listed files may be orphans, and how a listing is shared out. It does no I/O.
package orphans

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
	"sinter/shared/catalog"
	"sinter/shared/layout"
	"sinter/shared/objects"
)

var extensions = []string{".parquet", ".avro", ".orc", ".puffin", ".stats"}

// Rules say which files are candidates. A candidate that no snapshot reaches is an orphan.
type Rules struct {
	olderThan time.Time
	own       layout.Prefixes
	// partitions are the starts of partition folders that look hidden.
	partitions []string
	flinkJobs  flinkJobs
}

// NewRules returns the rules for a table.
func NewRules(t *catalog.Table, own layout.Prefixes, olderThan time.Time) Rules {
	r := Rules{olderThan: olderThan, own: own, flinkJobs: catalog.Derive(t, flinkJobsOf)}
	for _, spec := range t.Metadata.PartitionSpecs() {
		for _, field := range spec.Fields() {
			r.partitions = append(r.partitions, field.Name+"=")
		}
	}
	return r
}

// flinkJobs has the ids of the jobs that made some retained snapshot.
type flinkJobs map[string]bool

func flinkJobsOf(m table.Metadata) flinkJobs {
	jobs := flinkJobs{}
	for _, s := range borrow.Snapshots(m) {
		if s.Summary != nil && s.Summary.Properties["flink.job-id"] != "" {
			jobs[s.Summary.Properties["flink.job-id"]] = true
		}
	}
	return jobs
}

// Candidate reports whether a file is old enough, of a type that Iceberg writes, and not hidden.
func (r Rules) Candidate(file objects.Object) bool {
	rest, inside := r.own.Of(file.Location)
	knownToBeOld := file.Modified.Unix() > 0 && file.Modified.Before(r.olderThan)
	if !inside || !knownToBeOld || r.hidden(rest) {
		return false
	}
	// Flink keeps the manifests of pending checkpoints under its job's id, and nothing refers to them.
	_, name := objects.Split(file.Location)
	if id, _, _ := strings.Cut(name, "-"); r.flinkJobs[id] {
		return false
	}
	return slices.Contains(extensions, path.Ext(name)) || layout.IsMetadataFile(name)
}

func (r Rules) hidden(rest string) bool {
	for part := range strings.SplitSeq(rest, "/") {
		looksHidden := strings.HasPrefix(part, "_") || strings.HasPrefix(part, ".")
		if looksHidden && !r.isPartition(part) {
			return true
		}
	}
	return false
}

func (r Rules) isPartition(folder string) bool {
	return slices.ContainsFunc(r.partitions, func(start string) bool { return strings.HasPrefix(folder, start) })
}
