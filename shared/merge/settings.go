package merge

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/binpack/datafile"
	"sinter/shared/merge/column"
)

// The memory of a merge: one open row group, the pages and dictionaries being
// built, and the inputs fetched ahead.
const (
	maxRowGroupBytes = 128 << 20
	columnBuffers    = 48 << 20 // shared by all columns, for pages; short pages slow readers down
	dictionaryMemory = 64 << 20 // likewise, and rarely reached
	prefetchBytes    = 64 << 20
	mostFilterBytes  = 16 << 20 // of one column's bloom filter
)

// settings are a table's write properties, applied to its columns.
type settings struct {
	schema *schema
	// schemaJSON is the table's schema, for a file's own metadata.
	schemaJSON []byte
	codec      format.CompressionCodec
	// rowGroupBytes is what the table asks for; an open row group also stays under maxRowGroupBytes.
	rowGroupBytes, rowGroupRows int64
	options                     []column.Options
	metrics                     []metricsMode
	// reencodeAll is the request's Reencode.
	reencodeAll bool
	// avro is nil unless the table's format is Avro. In an ORC table, new files are Parquet.
	avro *avroSettings
}

// Check returns why no file can be written for this table, or nil.
func (t Table) Check() error {
	_, err := newSettings(t)
	return err
}

func newSettings(table Table) (*settings, error) {
	fields := table.Schema.Fields()
	if table.Lineage {
		fields = slices.Concat(fields, lineageFields)
	}
	out, err := outputSchema(fields)
	if err != nil {
		return nil, err
	}
	p := properties{values: table.Properties}
	level := parseProperty(&p, "write.parquet.compression-level", 0, strconv.Atoi)
	codecKey := "write.parquet.compression-codec"
	codec, err := column.NewCodec(cmp.Or(p.text(codecKey), "zstd"), level)
	if err != nil {
		return nil, p.invalid(codecKey, err)
	}
	s := &settings{
		schema:        out,
		schemaJSON:    table.SchemaJSON,
		codec:         codec.CompressionCodec(),
		rowGroupBytes: p.size("write.parquet.row-group-size-bytes", 128<<20),
		rowGroupRows:  p.size("write.parquet.row-group-limit", math.MaxInt64),
	}
	if s.schemaJSON == nil {
		s.schemaJSON, err = json.Marshal(table.Schema)
		if err != nil {
			return nil, err
		}
	}
	if wanted, _ := datafile.FormatOf(p.text(FormatKey)); wanted == datafile.Avro {
		if err := s.useAvro(&p, fields); err != nil {
			return nil, err
		}
	}
	share := max(columnBuffers/int64(len(out.leaves)), 16<<10)
	options := column.Options{
		Codec:            codec,
		Adaptive:         s.codec == format.Zstd && level == 0,
		PageBytes:        int(min(p.size("write.parquet.page-size-bytes", 1<<20), share)),
		PageMemory:       int(share),
		PageRows:         int(p.size("write.parquet.page-row-limit", 20_000)),
		DictionaryBytes:  int(p.size("write.parquet.dict-size-bytes", 2<<20)),
		DictionaryMemory: max(dictionaryMemory/len(out.leaves), 32<<10),
	}
	for i, leaf := range out.leaves {
		options.Bloom = nil
		mode := metricsNone
		if leaf.FieldID.Valid && !isLineage(leaf) { // properties apply only to the table's own fields
			name, _ := table.Schema.FindColumnName(leaf.id())
			options.Bloom = p.bloom(name, leaf.t)
			mode = p.metricsMode(name, i, slices.Contains(table.SortColumns, leaf.id()))
		}
		s.options = append(s.options, options)
		s.metrics = append(s.metrics, mode)
	}
	return s, p.err
}

// bloom returns the filter that the table asks for on a column, or nil.
func (p *properties) bloom(name string, t column.Type) *column.Bloom {
	enabled := strings.EqualFold(p.text("write.parquet.bloom-filter-enabled.column."+name), "true")
	if !enabled || t.Physical == format.Boolean {
		return nil
	}
	return &column.Bloom{
		MaxBytes:       int(min(p.size("write.parquet.bloom-filter-max-bytes", 1<<20), mostFilterBytes)),
		FalsePositives: parseProperty(p, "write.parquet.bloom-filter-fpp.column."+name, 0.01, parseShare),
	}
}
