// Package work holds what is too large for a message or a record: the plan of
// each chunk, and its result.
package work

import (
	"context"
	"fmt"

	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/merge"
	"sinter/shared/objects"
	"sinter/shared/partition"
	"sinter/shared/versioned"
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

// Area is a folder of sinter's own, outside every table.
type Area struct {
	Store  objects.Store
	Folder string
}

// Document is a plan or a result in the area.
type Document[T any] struct {
	store    objects.Store
	location string
}

// Plan returns the plan of a chunk.
func (a Area) Plan(job string, chunk int) Document[Plan] {
	return Document[Plan]{a.Store, objects.Join(a.Folder, fmt.Sprintf("%s-%d.plan.json", job, chunk))}
}

// Result returns the result of one attempt at a chunk.
func (a Area) Result(job string, chunk int, attempt string) Document[Result] {
	return Document[Result]{a.Store, objects.Join(a.Folder, fmt.Sprintf("%s-%d-%s.result.json", job, chunk, attempt))}
}

// Write stores the document.
func (d Document[T]) Write(ctx context.Context, value T) error {
	data, err := versioned.Marshal(value)
	if err != nil {
		return err
	}
	return objects.Put(ctx, d.store, d.location, data)
}

// Read loads the document.
func (d Document[T]) Read(ctx context.Context) (value T, err error) {
	data, err := d.store.Get(ctx, d.location)
	if err != nil {
		return value, err
	}
	if value, err = versioned.Unmarshal[T](data); err != nil {
		return value, fmt.Errorf("%s is unreadable: %w", d.location, err)
	}
	return value, nil
}

// Delete removes the document.
func (d Document[T]) Delete(ctx context.Context) error { return d.store.Delete(ctx, d.location) }
