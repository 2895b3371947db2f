// Package work holds what is too large for a message or a record: plans,
// results, marks and lists of files to delete.
package work

import (
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/merge"
	"sinter/shared/partition"
)

// Base is the state of the table that a round was planned on.
type Base struct {
	TableUUID     string `json:"table_uuid"`
	FormatVersion int    `json:"format_version"`
	SnapshotID    int64  `json:"snapshot_id,string"`
	// Sequence becomes the data sequence number of the outputs.
	Sequence int64 `json:"sequence"`
	// FieldIDs are the columns that the outputs keep.
	FieldIDs []int `json:"field_ids"`
}

// Rewrite replaces files of one partition. It has no outputs until it has run.
type Rewrite struct {
	Partition partition.Partition `json:"partition"`
	Inputs    []merge.Input       `json:"inputs"`
	Outputs   []merge.Output      `json:"outputs,omitempty"`
}

// Before counts the inputs.
func (r Rewrite) Before() (files job.Files) {
	for _, input := range r.Inputs {
		files = files.Plus(job.Files{Count: 1, Bytes: input.Size, Rows: input.Rows})
	}
	return files
}

// After counts the outputs.
func (r Rewrite) After() (files job.Files) {
	for _, output := range r.Outputs {
		files = files.Plus(job.Files{Count: 1, Bytes: output.Size, Rows: output.Rows})
	}
	return files
}

// Plan is all that a worker needs to run one chunk.
type Plan struct {
	Base Base `json:"base"`
	Rewrite
	PartitionPath string       `json:"partition_path"`
	Table         merge.Table  `json:"table"`
	Sizing        merge.Sizing `json:"sizing"`
	Layout        layout.Data  `json:"layout"`
	// Forced keeps the result even if it has no fewer files.
	Forced bool `json:"forced,omitempty"`
}

// Result is a chunk that is ready to commit.
type Result struct {
	Base Base `json:"base"`
	Rewrite
}
