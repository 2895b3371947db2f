package merge

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/bytesize"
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
	// schemaJSON is nil unless the table has it.
	schemaJSON []byte
	codec      format.CompressionCodec
	// rowGroupBytes is what the table asks for; an open row group also stays under maxRowGroupBytes.
	rowGroupBytes, rowGroupRows int64
	options                     []column.Options
	metrics                     []metricsMode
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
	share := max(columnBuffers/int64(len(out.leaves)), 16<<10)
	options := column.Options{
		Codec:            codec,
		Adaptive:         s.codec == format.Zstd && level == 0,
		PageBytes:        int(min(p.size("write.parquet.page-size-bytes", 1<<20), share)),
		PageRows:         int(p.size("write.parquet.page-row-limit", 20_000)),
		DictionaryBytes:  int(p.size("write.parquet.dict-size-bytes", 2<<20)),
		DictionaryMemory: max(dictionaryMemory/len(out.leaves), 32<<10),
	}
	for i, leaf := range out.leaves {
		name, _ := table.Schema.FindColumnName(leaf.id())
		options.Bloom = nil
		if !leaf.FieldID.Valid || isLineage(leaf) { // no field of the table's has these values
			s.options, s.metrics = append(s.options, options), append(s.metrics, metricsNone)
			continue
		}
		if leaf.t.Physical != format.Boolean && strings.EqualFold(p.text("write.parquet.bloom-filter-enabled.column."+name), "true") {
			options.Bloom = &column.Bloom{
				MaxBytes:       int(min(p.size("write.parquet.bloom-filter-max-bytes", 1<<20), mostFilterBytes)),
				FalsePositives: parseProperty(&p, "write.parquet.bloom-filter-fpp.column."+name, 0.01, parseShare),
			}
		}
		s.options = append(s.options, options)
		s.metrics = append(s.metrics, p.metricsMode(name, i, slices.Contains(table.SortColumns, leaf.id())))
	}
	return s, p.err
}

// properties reads table properties, and remembers the first invalid one.
type properties struct {
	values map[string]string
	err    error
}

func (p *properties) text(key string) string { return strings.TrimSpace(p.values[key]) }

func (p *properties) invalid(key string, advice error) error {
	return fmt.Errorf("the table property %s=%q is invalid: %w", key, p.values[key], advice)
}

func parseProperty[T any](p *properties, key string, fallback T, parse func(string) (T, error)) T {
	if p.text(key) == "" {
		return fallback
	}
	value, err := parse(p.text(key))
	if err != nil && p.err == nil {
		p.err = p.invalid(key, err)
	}
	return value
}

func (p *properties) size(key string, fallback int64) int64 {
	return parseProperty(p, key, fallback, func(text string) (int64, error) {
		n, err := bytesize.Parse(text)
		if err != nil || n == 0 {
			return 0, errors.New("use a whole number above 0")
		}
		return n, nil
	})
}

func parseShare(text string) (float64, error) {
	if share, err := strconv.ParseFloat(text, 64); err == nil && share > 0 && share < 1 {
		return share, nil
	}
	return 0, errors.New("use a number between 0 and 1")
}
