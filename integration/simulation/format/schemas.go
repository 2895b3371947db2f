package format

import (
	"fmt"
	"strings"
)

func required(id int, name, avroType string) string {
	return fmt.Sprintf(`{"name":%q,"type":%s,"field-id":%d}`, name, avroType, id)
}

func nullable(id int, name, avroType string) string {
	return fmt.Sprintf(`{"name":%q,"type":["null",%s],"default":null,"field-id":%d}`, name, avroType, id)
}

func recordOf(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func mapOf(keyID, valueID int, valueType string) string {
	pair := recordOf(fmt.Sprintf("k%d_v%d", keyID, valueID), required(keyID, "key", avroInt), required(valueID, "value", valueType))
	return `{"type":"array","logicalType":"map","items":` + pair + `}`
}

const (
	avroInt    = `"int"`
	avroLong   = `"long"`
	avroString = `"string"`
	avroBytes  = `"bytes"`
)

var avroTypes = map[string]string{"int": avroInt, "long": avroLong, "string": avroString, "date": `{"type":"int","logicalType":"date"}`}

func manifestSchema(version int, schema Schema, spec Spec) string {
	var partition []string
	for _, field := range spec.Fields {
		source, _ := schema.Field(field.Source)
		partition = append(partition, nullable(field.ID, field.Name, avroTypes[source.Type]))
	}
	file := []string{
		required(100, "file_path", avroString), required(101, "file_format", avroString), required(102, "partition", recordOf("r102", partition...)),
		required(103, "record_count", avroLong), required(104, "file_size_in_bytes", avroLong),
		nullable(109, "value_counts", mapOf(119, 120, avroLong)), nullable(110, "null_value_counts", mapOf(121, 122, avroLong)),
		nullable(125, "lower_bounds", mapOf(126, 127, avroBytes)), nullable(128, "upper_bounds", mapOf(129, 130, avroBytes)),
	}
	status := required(0, "status", avroInt)
	if version == 1 {
		file = append(file, required(105, "block_size_in_bytes", avroLong))
		return recordOf("manifest_entry", status, required(1, "snapshot_id", avroLong), required(2, "data_file", recordOf("r2", file...)))
	}
	file = append(file, required(134, "content", avroInt),
		nullable(135, "equality_ids", `{"type":"array","items":"int","element-id":136}`), nullable(143, "referenced_data_file", avroString))
	if version >= 3 {
		file = append(file, nullable(142, "first_row_id", avroLong), nullable(144, "content_offset", avroLong), nullable(145, "content_size_in_bytes", avroLong))
	}
	return recordOf("manifest_entry", status, nullable(1, "snapshot_id", avroLong), nullable(3, "sequence_number", avroLong),
		nullable(4, "file_sequence_number", avroLong), required(2, "data_file", recordOf("r2", file...)))
}

func listSchema(version int) string {
	count := required
	if version == 1 {
		count = nullable
	}
	summary := recordOf("r508", required(509, "contains_null", `"boolean"`), nullable(510, "lower_bound", avroBytes), nullable(511, "upper_bound", avroBytes))
	fields := []string{
		required(500, "manifest_path", avroString), required(501, "manifest_length", avroLong),
		required(502, "partition_spec_id", avroInt), required(503, "added_snapshot_id", avroLong),
		count(504, "added_files_count", avroInt), count(505, "existing_files_count", avroInt), count(506, "deleted_files_count", avroInt),
		count(512, "added_rows_count", avroLong), count(513, "existing_rows_count", avroLong), count(514, "deleted_rows_count", avroLong),
		nullable(507, "partitions", `{"type":"array","items":`+summary+`,"element-id":508}`),
	}
	if version >= 2 {
		fields = append(fields, required(517, "content", avroInt), required(515, "sequence_number", avroLong), required(516, "min_sequence_number", avroLong))
	}
	if version >= 3 {
		fields = append(fields, nullable(520, "first_row_id", avroLong))
	}
	return recordOf("manifest_file", fields...)
}
