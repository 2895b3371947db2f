package merge

import (
	"context"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/binpack/datafile"
	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/objects"
)

const (
	batchRows = 4096
	// A scan fetches a file this small in one request, and of a larger one only its columns.
	scanWholeBytes = 2 << 20
)

// Scanner reads a few flat columns of files, side by side.
type Scanner struct {
	store   objects.Store
	table   Table
	schemas []*schema
	// Types describe the vectors that a scan yields.
	Types []column.Type
}

// NewScanner takes a schema for each column, pruned to it, because a dropped column is in no common one.
func NewScanner(store objects.Store, table Table, columns ...*iceberg.Schema) (*Scanner, error) {
	s := &Scanner{store: store, table: table}
	for _, pruned := range columns {
		out, err := outputSchema(pruned.Fields())
		if err != nil {
			return nil, err
		}
		if len(out.leaves) != 1 || out.leaves[0].t.MaxRep > 0 {
			return nil, fmt.Errorf("column %s is not one value for each row", pruned.Field(0).Name)
		}
		s.schemas = append(s.schemas, out)
		s.Types = append(s.Types, out.leaves[0].t)
	}
	return s, nil
}

// Scan is an opened file.
type Scan struct {
	*Scanner
	source *source
}

// Open may be called concurrently. What is wrong with the file is an *InputError, here and in Read.
func (s *Scanner) Open(ctx context.Context, input Input) (Scan, error) {
	opened := &source{Input: input}
	wholeBytes := int64(scanWholeBytes)
	if isLocal(input.Path) && input.Format != datafile.Avro { // a disk charges by the byte
		wholeBytes = tailBytes
	}
	err := opened.open(ctx, s.store, wholeBytes, s.table, s.schemas...)
	return Scan{s, opened}, blame(input.Path, err)
}

// Close recycles the memory of a file that was opened without an error. It is optional.
func (s Scan) Close() { s.source.release() }

// RequireStored fails if the file lacks a column, which Read would fill in.
func (s Scan) RequireStored() error {
	for i, from := range s.source.origins {
		if from.filler != nil {
			return blame(s.source.Path, fmt.Errorf("it lacks the column %s", s.schemas[i].leaves[0].Name))
		}
	}
	return nil
}

// Read passes batches of rows to emit, with the position of the first. If sought
// has an entry for each column, it skips the row groups that cannot match in all.
func (s Scan) Read(ctx context.Context, sought []column.Sought, emit func(first int64, columns []column.Vector) error) error {
	memory := newReaderMemory(readerBytes, len(s.schemas))
	defer memory.close()
	readers := make([]*leafReader, len(s.schemas))
	for i := range readers {
		leaf := *s.schemas[i].leaves[0]
		leaf.leaf = i // the source has one origin for each schema
		readers[i] = &leafReader{leaf: &leaf, memory: memory}
	}
	rows := newAbreast(readers, 1)
	for whole := range s.source.groups() {
		possible, err := s.mayHold(whole, sought)
		if err != nil {
			return blame(s.source.Path, err)
		}
		if !possible {
			continue
		}
		err = rows.read(ctx, whole, batchRows, func(p piece, batch []column.Vector) error { return emit(p.position(), batch) })
		if err != nil {
			return err
		}
	}
	return nil
}

// mayHold tries the bounds of every column, and only then the bloom filters, which cost a request.
func (s Scan) mayHold(p piece, sought []column.Sought) (_ bool, err error) {
	defer recoverInto(&err)
	chunks := map[int]*footer.Column{}
	for i := range sought {
		from := s.source.origins[i]
		if !from.storedAlike() {
			continue
		}
		chunks[i] = &p.group.Columns[from.node.leaf].Meta
		stats, known := column.FooterStats(s.Types[i], chunks[i])
		if known && s.source.ordered(from.node) && !sought[i].MayBeIn(s.Types[i], stats) {
			return false, nil
		}
	}
	var decoder footer.Decoder
	for i, chunk := range chunks {
		if chunk.BloomOffset == 0 || !sought[i].SuitsFilter(s.Types[i]) {
			continue
		}
		raw, err := p.view.bloom(&decoder, chunk)
		if err != nil {
			return false, err
		}
		var header format.BloomFilterHeader
		n, err := decoder.Decode(raw, &header)
		usable := err == nil && int(header.NumBytes) == len(raw)-n
		if usable && !sought[i].MayPass(raw[n:]) {
			return false, nil
		}
	}
	return true, nil
}
