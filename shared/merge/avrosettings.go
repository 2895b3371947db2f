package merge

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/klauspost/compress/flate"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/twmb/avro/ocf"

	"sinter/shared/manifests/avroblock"
	"sinter/shared/merge/column"
	"sinter/shared/merge/internal/avrorow"
)

// The table properties that choose Avro, and its codec.
const (
	FormatKey    = "write.format.default"
	AvroCodecKey = "write.avro.compression-codec"
	AvroLevelKey = "write.avro.compression-level"
)

// avroGroupBytes of blocks are held before they go to the file. Avro has no row groups, so they need not be large.
const avroGroupBytes = 32 << 20

// avroSettings say how a table's Avro files are written.
type avroSettings struct {
	schemaJSON []byte
	schema     *avrorow.Schema
	// codec is its name in a header.
	codec    string
	compress func(records []byte) ([]byte, error)
	// sorted is set if the header has to wait for the keys of the last row.
	sorted bool
}

// useAvro turns the settings of a Parquet file into those of an Avro file with the same leaves.
func (s *settings) useAvro(p *properties, fields []iceberg.NestedField) (err error) {
	s.avro = new(avroSettings)
	s.rowGroupBytes = avroGroupBytes
	for _, leaf := range s.schema.leaves {
		if !leaf.t.Decimal {
			continue
		}
		leaf.Type = thrift.New(format.FixedLenByteArray)
		leaf.TypeLength = thrift.New(int32(decimalWidth(int(leaf.Precision.V))))
		if err := leaf.describeValues(); err != nil {
			return err
		}
	}
	s.avro.schemaJSON, err = avrorow.Describe(fields, decimalWidth)
	if err != nil {
		return err
	}
	s.avro.schema, err = avrorow.Parse(s.avro.schemaJSON)
	if err != nil {
		return err
	}
	level := parseProperty(p, AvroLevelKey, 0, strconv.Atoi)
	if err := s.avro.chooseCodec(cmp.Or(p.text(AvroCodecKey), "gzip"), level); err != nil {
		return p.invalid(AvroCodecKey, err)
	}
	return nil
}

// chooseCodec takes the names that Iceberg's Java library does. Level 0 picks the default.
func (s *avroSettings) chooseCodec(name string, level int) error {
	switch strings.ToLower(name) {
	case "gzip":
		s.codec = "deflate"
		s.compress = avroblock.Deflater(min(cmp.Or(max(level, 0), 6), flate.BestCompression))
	case "zstd":
		zstd, err := column.NewCodec(name, level)
		s.codec = "zstandard"
		s.compress = func(records []byte) ([]byte, error) { return zstd.Encode(nil, records) }
		return err
	case "snappy":
		s.codec = "snappy"
		s.compress = ocf.SnappyCodec().Compress
	case "uncompressed":
		s.codec = "null"
		s.compress = func(records []byte) ([]byte, error) { return records, nil }
	default:
		return errors.New("use gzip, zstd, snappy or uncompressed")
	}
	return nil
}
