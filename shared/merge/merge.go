// Package merge is the Parquet engine: it turns a list of files into files of
// a target size that hold the same live rows. It knows nothing of catalogs or queues.
//
// A large row group is spliced: its pages are copied without decoding. Small
// ones, and those with deleted rows, are re-encoded a column at a time into
// large row groups. Each output is verified in memory while it is stored. The store's checksum, or else
// reading it back, then shows that those bytes arrived.
//
// An Avro input is decoded in batches that pass for row groups, and a table whose format
// is Avro gets Avro outputs. The files whose names start with avro have all that differs.
//
// Start at Merge. merger.go sends each row group to splice.go, reencode.go or sort.go, boundaries.go decides
// where row groups and files end, output.go writes them, and verify.go and arrival.go check them.
package merge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/binpack/datafile"
	"sinter/shared/objects"
	"sinter/shared/partition"
	"sinter/shared/sortkey"
)

// maxRestarts bounds the work lost to inputs that turn out corrupt halfway through.
const maxRestarts = 5

// Table is what the engine needs to know of the table.
type Table struct {
	Schema       *iceberg.Schema `json:"schema"`
	LastColumnID int             `json:"last_column_id"`
	// Properties are the table's write.* properties and its name mapping.
	Properties map[string]string `json:"properties"`
	// Constants are the inputs' identity partition values by field id, in Iceberg's binary form. Nil is null.
	Constants map[int][]byte `json:"constants,omitempty"`
	// Lineage asks for the row ids and sequence numbers of format version 3.
	Lineage bool `json:"lineage,omitempty"`
	// SortColumns are the field ids of the table's sort order, which always get bounds.
	SortColumns []int `json:"sort_columns,omitempty"`
	// Defaults are the initial defaults by field id, as the metadata spells them. Schema has their numbers rounded.
	Defaults map[int]json.RawMessage `json:"defaults,omitempty"`
	// SchemaJSON is Schema as the metadata spells it, for footers. It may be nil.
	SchemaJSON json.RawMessage `json:"schema_json,omitempty"`
}

// Sizing is the size of output files.
type Sizing = datafile.Sizing

// Input is a file as its manifest entry describes it.
type Input = datafile.Input

// Output is a verified new file.
type Output struct {
	Input
	SplitOffsets []int64 `json:"split_offsets"`
	Metrics      Metrics `json:"metrics"`
	// Partition is nil unless a Split has taken the rows out of their inputs' one.
	Partition *partition.Partition `json:"partition,omitempty"`
}

// Request is one merge.
type Request struct {
	Store   objects.Store
	Table   Table
	Sizing  Sizing
	Inputs  []Input
	Deleted Positions
	// Order, unless it is nil, sorts the rows. The result then has no moves.
	Order *sortkey.Order
	// Split, unless it is nil, divides the rows among new partitions. That is a sort too.
	Split *Split
	// ShuffleStore, unless it is nil, gets the record of a sort, at ShuffleLocation.
	ShuffleStore    objects.Store
	ShuffleLocation string
	// Reencode rules splicing out, so that every page follows the table's current settings.
	Reencode bool
	// SortBudget is the memory for rows that are out of order, which spill to disk from about half of it on; 0 means a default.
	SortBudget int
	// StreamBudget is the bytes with which a sort reads inputs that are already in order; 0 means a default.
	// Those that do not fit are sorted like any other, and with 1 that is all of them.
	StreamBudget int
	// ReaderBudget is the bytes of pages that readers keep before some columns wait on disk; 0 means a default.
	ReaderBudget int64
	// SpliceRows is how many rows make a row group large enough to be spliced; 0 means a default.
	SpliceRows int64
	// NewLocation returns a location that has never been used. In an Avro table, .avro takes the place of a last .parquet.
	NewLocation func() string
}

// Result holds in Outputs exactly the rows of Merged that were not deleted.
type Result struct {
	// Merged are the inputs as the request gave them.
	Merged  []Input
	Outputs []Output
	Moves   Moves
	// Shuffle is set for a sort that was recorded.
	Shuffle *Shuffle
	// Left are the skipped inputs, which could not be merged.
	Left []*InputError
	// SplicedRows is how many rows were in spliced row groups.
	SplicedRows int64
	// CopiedPages is how many pages of re-encoded row groups were not compressed again.
	CopiedPages int
	// StreamedRows is how many rows a sort found in order, and only merged. Spilled is set if it wrote a run to disk.
	StreamedRows int64
	Spilled      bool
	// Spooled is set if any column of an input had to wait on disk.
	Spooled bool
	// Dropped is how many rows of Merged were deleted.
	Dropped int64
	// Recounted has, by path, the rows of those of Merged whose Rows are wrong. Uncounted is how many more they hold in all.
	Recounted map[string]int64
	Uncounted int64
}

// add records an input whose live rows have all been taken.
func (r *Result) add(s *source, deleted Positions) {
	r.Merged = append(r.Merged, s.Input)
	r.Dropped += deleted.within(s.actual())
	if s.rows == s.Rows {
		return
	}
	if r.Recounted == nil {
		r.Recounted = map[string]int64{}
	}
	r.Recounted[s.Path] = s.rows
	r.Uncounted += s.rows - s.Rows
}

// Merge runs a request. A missing, corrupt or unsupported input is left out
// and reported; an error means that the whole request may be tried again.
func Merge(ctx context.Context, request Request) (Result, error) {
	settings, err := newSettings(request.Table)
	if err != nil {
		return Result{}, err
	}
	settings.reencodeAll = request.Reencode
	if settings.avro != nil {
		settings.avro.sorted = request.Order != nil
	}
	if err := settings.adoptDecimals(ctx, request); err != nil {
		return Result{}, err
	}
	request.Inputs = slices.Clone(request.Inputs)
	var excluded []*InputError
	for len(excluded) < maxRestarts {
		result, err := newMerger(request, settings).run(ctx)
		if bad, ok := errors.AsType[*InputError](err); ok {
			// Some of its rows are already in an output, so start again without it.
			excluded = append(excluded, bad)
			request.Inputs = slices.DeleteFunc(request.Inputs, func(input Input) bool { return input.Path == bad.Path })
			continue
		}
		if err != nil {
			return Result{}, err
		}
		result.Left = append(result.Left, excluded...)
		return result, result.checkRows()
	}
	return Result{Left: excluded}, nil
}

func (r Result) checkRows() error {
	var out int64
	in := r.Uncounted - r.Dropped
	for _, input := range r.Merged {
		in += input.Rows
	}
	for _, output := range r.Outputs {
		out += output.Rows
	}
	if in != out {
		return fmt.Errorf("verification failed: the inputs hold %d live rows and the outputs %d", in, out)
	}
	return nil
}
