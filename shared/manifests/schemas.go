package manifests

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/twmb/avro/ocf"

	"sinter/shared/manifests/avroblock"
)

// entrySchema returns the Avro schema of a manifest that we write.
func entrySchema(version int, tuple []object) object {
	var file []object
	if version >= 2 {
		file = append(file, requiredField(134, "content", "int"))
	}
	file = append(file,
		requiredField(100, "file_path", "string"),
		requiredField(101, "file_format", "string"),
		requiredField(partitionID, "partition", recordType("r102", tuple)),
		requiredField(103, "record_count", "long"),
		requiredField(104, "file_size_in_bytes", "long"))
	if version == 1 {
		file = append(file, requiredField(105, "block_size_in_bytes", "long"))
	}
	file = append(file,
		metricSchema(columnSizes, "long"),
		metricSchema(valueCounts, "long"),
		metricSchema(nullCounts, "long"),
		metricSchema(nanCounts, "long"),
		metricSchema(lowerBounds, "bytes"),
		metricSchema(upperBounds, "bytes"),
		optionalField(131, "key_metadata", "bytes"),
		optionalField(132, "split_offsets", arrayType(133, "long")))
	if version >= 2 {
		file = append(file, optionalField(135, "equality_ids", arrayType(136, "int")))
	}
	file = append(file, optionalField(140, "sort_order_id", "int"))
	if version >= 3 {
		file = append(file, optionalField(142, "first_row_id", "long"))
	}
	if version >= 2 {
		file = append(file, optionalField(143, "referenced_data_file", "string"))
	}
	if version >= 3 {
		file = append(file, optionalField(144, "content_offset", "long"), optionalField(145, "content_size_in_bytes", "long"))
	}

	entry := []object{requiredField(0, "status", "int")}
	if version == 1 {
		entry = append(entry, requiredField(1, "snapshot_id", "long"))
	} else {
		entry = append(entry,
			optionalField(1, "snapshot_id", "long"),
			optionalField(3, "sequence_number", "long"),
			optionalField(4, "file_sequence_number", "long"))
	}
	return recordType("manifest_entry", append(entry, requiredField(2, "data_file", recordType("r2", file))))
}

// listSchema returns the Avro schema of a manifest list that we write.
func listSchema(version int) object {
	fields := []object{
		requiredField(500, "manifest_path", "string"),
		requiredField(501, "manifest_length", "long"),
		requiredField(502, "partition_spec_id", "int"),
	}
	count := optionalField
	if version >= 2 {
		count = requiredField
		fields = append(fields,
			requiredField(517, "content", "int"),
			requiredField(515, "sequence_number", "long"),
			requiredField(516, "min_sequence_number", "long"))
	}
	summary := recordType("r508", []object{
		requiredField(509, "contains_null", "boolean"),
		optionalField(518, "contains_nan", "boolean"),
		optionalField(510, "lower_bound", "bytes"),
		optionalField(511, "upper_bound", "bytes"),
	})
	fields = append(fields,
		requiredField(503, "added_snapshot_id", "long"),
		count(504, "added_files_count", "int"),
		count(505, "existing_files_count", "int"),
		count(506, "deleted_files_count", "int"),
		count(512, "added_rows_count", "long"),
		count(513, "existing_rows_count", "long"),
		count(514, "deleted_rows_count", "long"),
		optionalField(507, "partitions", arrayType(508, summary)),
		optionalField(519, "key_metadata", "bytes"))
	if version >= 3 {
		fields = append(fields, optionalField(520, "first_row_id", "long"))
	}
	return recordType("manifest_file", fields)
}

func requiredField(id int, name string, t any) object {
	return object{"name": name, "type": t, "field-id": id}
}

func optionalField(id int, name string, t any) object {
	return object{"name": name, "type": []any{"null", t}, "default": nil, "field-id": id}
}

func recordType(name string, fields []object) object {
	return object{"type": "record", "name": name, "fields": fields}
}

func arrayType(elementID int, items any) object {
	return object{"type": "array", "items": items, "element-id": elementID}
}

func metricSchema(f field, valueType string) object {
	key, value := f.fields[0], f.fields[1]
	pair := recordType(fmt.Sprintf("k%d_v%d", key.id, value.id), []object{
		requiredField(key.id, key.name, "int"),
		requiredField(value.id, value.name, valueType),
	})
	return optionalField(f.id, f.name, object{"type": "array", "items": pair, "logicalType": "map"})
}

// newContainer starts an Avro file. Its header has the schema, and its values are encoded as if that had no logical types.
func newContainer(into *bytes.Buffer, schema object, keys map[string]string) (*ocf.Writer, error) {
	text, err := json.Marshal(schema)
	if err != nil {
		return nil, err
	}
	plain, err := parse(withoutLogicalTypes(schema))
	if err != nil {
		return nil, err
	}
	metadata := map[string][]byte{}
	for key, value := range keys {
		metadata[key] = []byte(value)
	}
	return ocf.NewWriter(into, plain, ocf.WithSchema(string(text)), ocf.WithMetadata(metadata), ocf.WithCodec(deflate{ocf.DeflateCodec(deflateLevel)}))
}

const deflateLevel = 6

// deflate is the Avro library's codec with a faster compressor, which is not built anew for each block.
type deflate struct{ ocf.Codec }

func (deflate) Compress(records []byte) ([]byte, error) {
	return avroblock.Deflater(deflateLevel)(records)
}

func withoutLogicalTypes(node any) any {
	switch node := node.(type) {
	case object:
		plain := object{}
		for key, value := range node {
			if key != "logicalType" && key != "precision" && key != "scale" {
				plain[key] = withoutLogicalTypes(value)
			}
		}
		return plain
	case []object:
		return eachWithoutLogicalTypes(node)
	case []any:
		return eachWithoutLogicalTypes(node)
	}
	return node
}

func eachWithoutLogicalTypes[T any](nodes []T) []any {
	plain := make([]any, len(nodes))
	for i, node := range nodes {
		plain[i] = withoutLogicalTypes(node)
	}
	return plain
}
