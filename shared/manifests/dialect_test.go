package manifests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"sinter/shared/job"
	"sinter/shared/objects/filestore"
	"sinter/shared/partition"
)

// avroFile is a manifest or a list, taken apart to imitate another writer.
type avroFile struct {
	header  map[string][]byte
	schema  object
	records []object
}

func openAvro(t *testing.T, path string) *avroFile {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	r, err := ocf.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	f := &avroFile{header: r.Metadata()}
	require.NoError(t, json.Unmarshal(f.header["avro.schema"], &f.schema))
	maps.DeleteFunc(f.header, func(key string, _ []byte) bool { return strings.HasPrefix(key, "avro.") })
	for {
		var record object
		err := r.Decode(&record)
		if errors.Is(err, io.EOF) {
			return f
		}
		require.NoError(t, err)
		f.records = append(f.records, record)
	}
}

// bytes has one block for each record.
func (f *avroFile) bytes(t *testing.T) []byte { return f.declaring(t, "") }

// declaring puts another schema in the header, unless that is empty.
func (f *avroFile) declaring(t *testing.T, declared string) []byte {
	text, err := json.Marshal(f.schema)
	require.NoError(t, err)
	schema, err := avro.Parse(string(text), avro.WithLaxNames(nil))
	require.NoError(t, err)
	var data bytes.Buffer
	w, err := ocf.NewWriter(&data, schema, ocf.WithMetadata(f.header), ocf.WithSchema(cmp.Or(declared, string(text))), ocf.WithBlockCount(1))
	require.NoError(t, err)
	for _, record := range f.records {
		require.NoError(t, w.Encode(record))
	}
	require.NoError(t, w.Close())
	return data.Bytes()
}

// eachField visits every field of every record type.
func eachField(node any, visit func(field object)) {
	switch node := node.(type) {
	case []any:
		for _, branch := range node {
			eachField(branch, visit)
		}
	case object:
		for _, field := range objectsOf(node["fields"]) {
			eachField(field["type"], visit)
			visit(field)
		}
		eachField(node["items"], visit)
	}
}

func (f *avroFile) field(name string) (found object) {
	eachField(f.schema, func(field object) {
		if field["name"] == name {
			found = field
		}
	})
	return found
}

func (f *avroFile) rename(from, to string, holder func(record object) object) {
	f.field(from)["name"] = to
	for _, record := range f.records {
		values := holder(record)
		values[to] = values[from]
		delete(values, from)
	}
}

func itself(record object) object  { return record }
func fileOf(record object) object  { return record["data_file"].(object) }
func tupleOf(record object) object { return fileOf(record)["partition"].(object) }

func nullable(nullFirst bool) func(*avroFile) {
	return func(f *avroFile) {
		eachField(f.schema, func(field object) {
			branches, isUnion := field["type"].([]any)
			if !isUnion {
				branches = []any{"null", field["type"]}
			}
			if !nullFirst {
				slices.Reverse(branches)
			}
			field["type"] = branches
			delete(field, "default")
		})
	}
}

// anyFile are the dialects of both manifests and lists.
var anyFile = map[string]func(*avroFile){
	"required fields are unions with null first": nullable(true),
	"required fields are unions with null last":  nullable(false),
	"the header has no keys":                     func(f *avroFile) { f.header = nil },
	"the header is wrong": func(f *avroFile) {
		f.header = map[string][]byte{"content": []byte("data"), "format-version": []byte("1"), "partition-spec-id": []byte("7"), "schema": []byte("{")}
	},
	"no field has an id": func(f *avroFile) { eachField(f.schema, func(field object) { delete(field, "field-id") }) },
	"fields are in another order": func(f *avroFile) {
		slices.Reverse(f.schema["fields"].([]any))
	},
}

var (
	regionSpec = iceberg.NewPartitionSpec(identityOf(2, 1000, "region"), identityOf(3, 1001, "code"))
	regionCols = iceberg.NewSchema(0,
		iceberg.NestedField{ID: 2, Name: "region", Type: iceberg.PrimitiveTypes.String},
		iceberg.NestedField{ID: 3, Name: "code", Type: iceberg.FixedTypeOf(4)})
)

// deleteManifest has two equality deletes, as iceberg-go writes them.
func deleteManifest(t *testing.T) (iceberg.ManifestFile, *avroFile) {
	var data bytes.Buffer
	w, err := iceberg.NewManifestWriter(2, &data, regionSpec, regionCols, 7, iceberg.WithManifestWriterContent(iceberg.ManifestContentDeletes))
	require.NoError(t, err)
	for _, path := range []string{"a", "b"} {
		b, err := iceberg.NewDataFileBuilder(regionSpec, iceberg.EntryContentEqDeletes, path, iceberg.ParquetFile, map[int]any{1000: "north", 1001: []byte("wxyz")}, nil, nil, 3, 99)
		require.NoError(t, err)
		b.EqualityFieldIDs([]int{2}).NullValueCounts(map[int]int64{2: 0}).LowerBoundValues(map[int][]byte{2: []byte("n")})
		require.NoError(t, w.Add(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, nil, nil, nil, b.Build())))
	}
	require.NoError(t, w.Close())
	path := filepath.Join(t.TempDir(), "m.avro")
	require.NoError(t, os.WriteFile(path, data.Bytes(), 0o600))
	return iceberg.NewManifestFile(2, path, 0, 0, 7).Content(iceberg.ManifestContentDeletes).SequenceNum(5, 5).AddedFiles(2).Build(), openAvro(t, path)
}

func entriesOf(manifest iceberg.ManifestFile, data []byte, detail Detail) (entries []iceberg.ManifestEntry, err error) {
	err = Decode(manifest, data, detail, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		entries = append(entries, entry)
		return nil
	})
	return entries, err
}

func TestAManifestReadsTheSameInEveryDialect(t *testing.T) {
	dialects := map[string]func(*avroFile){
		"a partition name has a dot":    func(f *avroFile) { f.rename("region", "meta.region", tupleOf) },
		"a partition name is not ASCII": func(f *avroFile) { f.rename("region", "地域", tupleOf) },
		"a field has another name":      func(f *avroFile) { f.rename("record_count", "rows", fileOf) },
		"equality ids are longs":        func(f *avroFile) { f.field("equality_ids")["type"].([]any)[1].(object)["items"] = "long" },
		"the records of metrics may be null": func(f *avroFile) {
			array := f.field("lower_bounds")["type"].([]any)[1].(object)
			array["items"] = []any{"null", array["items"]}
		},
		"it has retired fields": func(f *avroFile) {
			file := f.field("data_file")["type"].(object)
			file["fields"] = slices.Insert(file["fields"].([]any), 1, any(optionalField(106, "file_ordinal", "int")), any(optionalField(107, "sort_columns", arrayType(112, "int"))))
			fileOf(f.records[0])["file_ordinal"], fileOf(f.records[0])["sort_columns"] = int32(1), []int32{2, 3}
		},
	}
	maps.Copy(dialects, anyFile)
	specs := partition.NewSpecs([]iceberg.PartitionSpec{regionSpec}, regionCols)
	for name, change := range dialects {
		t.Run(name, func(t *testing.T) {
			manifest, file := deleteManifest(t)
			change(file)
			data := file.bytes(t)
			for _, detail := range []Detail{WithoutMetrics, WithBounds, Whole} {
				entries, err := entriesOf(manifest, data, detail)
				require.NoError(t, err)
				require.Len(t, entries, 2)
				e, f := entries[1], entries[1].DataFile()
				require.Equal(t, []any{iceberg.EntryStatusADDED, int64(7), int64(5)}, []any{e.Status(), e.SnapshotID(), e.SequenceNum()})
				require.Equal(t, []any{"b", iceberg.EntryContentEqDeletes, int64(3), int64(99), []int{2}}, []any{f.FilePath(), f.ContentType(), f.Count(), f.FileSizeBytes(), f.EqualityFieldIDs()})
				require.Equal(t, map[int]any{1000: "north", 1001: []byte("wxyz")}, specs[0].ValuesOf(f))
				if detail != WithoutMetrics {
					require.Equal(t, map[int]int64{2: 0}, f.NullValueCounts())
					require.Equal(t, map[int][]byte{2: []byte("n")}, f.LowerBoundValues())
				}
			}
			var paths []string
			require.NoError(t, DecodePaths(listedOf(manifest), data, func(path string, _ int64) { paths = append(paths, path) }))
			require.Equal(t, []string{"a", "b"}, paths)
		})
	}
}

func TestAListReadsTheSameInEveryDialect(t *testing.T) {
	dialects := map[string]func(*avroFile){
		"counts have their former names": func(f *avroFile) {
			f.rename("added_files_count", "added_data_files_count", itself)
			delete(f.field("added_data_files_count"), "field-id")
		},
	}
	maps.Copy(dialects, anyFile)
	summaries := []iceberg.FieldSummary{{ContainsNaN: new(false), LowerBound: new([]byte("a")), UpperBound: new([]byte("z"))}}
	want := []iceberg.ManifestFile{
		iceberg.NewManifestFile(2, "m", 10, 1, 7).Content(iceberg.ManifestContentDeletes).SequenceNum(5, 4).AddedFiles(2).AddedRows(6).Partitions(summaries).Build(),
	}
	for name, change := range dialects {
		var data bytes.Buffer
		require.NoError(t, iceberg.WriteManifestList(2, &data, 7, nil, new(int64(5)), 0, want))
		path := filepath.Join(t.TempDir(), "list.avro")
		require.NoError(t, os.WriteFile(path, data.Bytes(), 0o600))
		file := openAvro(t, path)
		change(file)
		require.NoError(t, os.WriteFile(path, file.bytes(t), 0o600))

		got, err := List(t.Context(), filestore.Store{}, path)
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
		listed, err := DecodeList(path, file.bytes(t))
		require.NoError(t, err, name)
		require.Equal(t, []Listed{{Path: "m", Length: 10, Deletes: true, Live: 2, Entries: 2}}, listed, name)
	}
}

// entrySchemaJSON has the fields in the order of the spec, which iceberg-go's does not.
func entrySchemaJSON(t *testing.T, tuple object) (schema object) {
	text, err := json.Marshal(entrySchema(2, objectsOf(tuple["type"].(object)["fields"])))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &schema))
	return schema
}

func TestFixedPartitionValuesAreReadWithOrWithoutALength(t *testing.T) {
	// The last two also decode in the other framing, with other values.
	for _, code := range [][]byte{[]byte("wxyz"), {0xFF, 0xFF, 0xFF, 0xFF}, {8, 1, 2, 3}} {
		for _, encodedAs := range []any{object{"type": "fixed", "name": "code", "size": 4}, "bytes"} {
			listed, file := deleteManifest(t)
			for _, record := range file.records {
				tupleOf(record)["code"], fileOf(record)["record_count"] = code, int64(1000)
			}
			file.schema = entrySchemaJSON(t, file.field("partition"))
			declared, err := json.Marshal(file.schema)
			require.NoError(t, err)
			file.field("code")["type"] = []any{"null", encodedAs}
			data := file.declaring(t, string(declared))

			manifest := iceberg.NewManifestFile(2, listed.FilePath(), 0, 0, 7).Content(iceberg.ManifestContentDeletes).AddedFiles(2).AddedRows(2000).Build()
			entries, err := entriesOf(manifest, data, Whole)
			require.NoError(t, err)
			require.Equal(t, code, entries[1].DataFile().Partition()[1001])
			require.EqualValues(t, 1000, entries[1].DataFile().Count())
			var paths []string
			require.NoError(t, DecodePaths(listedOf(manifest), data, func(path string, _ int64) { paths = append(paths, path) }))
			require.Equal(t, []string{"a", "b"}, paths)

			ambiguous := encodedAs == "bytes" && code[3] == 0xFF || encodedAs != "bytes" && code[0] == 8
			_, err = entriesOf(listed, data, Whole)
			require.Equal(t, ambiguous, errors.Is(err, errFraming), "%x as %v without the list's count of rows: %v", code, encodedAs, err)
		}
	}
}

func TestTheListsBoundsDecideWhereBothFramingsHaveItsRows(t *testing.T) {
	// Without a length, the last byte says that the next field is set, and that field's null reads as 0.
	code := []byte{1, 2, 3, 2}
	listed, file := deleteManifest(t)
	tuple := file.field("partition")["type"].(object)
	tuple["fields"] = append(tuple["fields"].([]any), object{"name": "bucket", "field-id": 1002, "type": []any{"null", "int"}})
	for _, record := range file.records {
		tupleOf(record)["code"], tupleOf(record)["bucket"], fileOf(record)["record_count"] = code, nil, int64(1000)
	}
	file.schema = entrySchemaJSON(t, file.field("partition"))
	declared, err := json.Marshal(file.schema)
	require.NoError(t, err)
	file.field("code")["type"] = []any{"null", "bytes"}
	data := file.declaring(t, string(declared))
	manifest := iceberg.NewManifestFile(2, listed.FilePath(), 0, 0, 7).Content(iceberg.ManifestContentDeletes).AddedFiles(2).AddedRows(2000)

	_, err = entriesOf(manifest.Build(), data, Whole)
	require.ErrorIs(t, err, errFraming)

	entries, err := entriesOf(manifest.Partitions([]iceberg.FieldSummary{{}, {LowerBound: &code}, {}}).Build(), data, Whole)
	require.NoError(t, err)
	require.Equal(t, code, entries[1].DataFile().Partition()[1001])
	require.Nil(t, entries[1].DataFile().Partition()[1002])
}

func TestFixedPartitionValuesThatAreAllNullLeaveNoDoubt(t *testing.T) {
	listed, file := deleteManifest(t)
	for _, record := range file.records {
		tupleOf(record)["code"] = nil
	}
	file.schema = entrySchemaJSON(t, file.field("partition"))
	file.field("code")["type"] = []any{"null", object{"type": "fixed", "name": "code", "size": 4}}

	entries, err := entriesOf(listed, file.bytes(t), Whole)
	require.NoError(t, err)
	require.Len(t, entries, 2)
	require.Nil(t, entries[1].DataFile().Partition()[1001])
}

func TestANullCountIsNotZero(t *testing.T) {
	manifest, file := deleteManifest(t)
	nullable(true)(file)
	fileOf(file.records[0])["null_value_counts"].([]any)[0].(object)["value"] = nil
	entries, err := entriesOf(manifest, file.bytes(t), Whole)
	require.NoError(t, err)
	require.Empty(t, entries[0].DataFile().NullValueCounts())
}

func TestAPartitionFieldThatIsAbsentIsNullAndOneWithAWrongIDIsRefused(t *testing.T) {
	specs := partition.NewSpecs([]iceberg.PartitionSpec{regionSpec}, regionCols)
	manifest, file := deleteManifest(t)
	file.field("code")["field-id"] = 3
	entries, err := entriesOf(manifest, file.bytes(t), Whole)
	require.NoError(t, err)
	_, err = specs.Of(entries[0].DataFile())
	require.ErrorContains(t, err, "no value for the partition field code")

	tuple := file.field("partition")["type"].(object)
	tuple["fields"] = tuple["fields"].([]any)[:1]
	entries, err = entriesOf(manifest, file.bytes(t), Whole)
	require.NoError(t, err)
	in, err := specs.Of(entries[0].DataFile())
	require.NoError(t, err)
	require.Empty(t, in.Values[1])
}

func TestAnUnreadableManifestIsNamedAndNotTriedAgain(t *testing.T) {
	manifest, file := deleteManifest(t)
	refused := func(err error, cause string) {
		require.ErrorContains(t, err, manifest.FilePath())
		require.ErrorContains(t, err, cause)
		require.ErrorAs(t, err, new(job.Refusal))
	}
	refused(Decode(manifest, file.bytes(t), Whole, func(iceberg.ManifestFile, iceberg.ManifestEntry) error { panic("boom") }), "boom")

	nullable(true)(file)
	file.records[1]["data_file"] = nil
	_, err := entriesOf(manifest, file.bytes(t), Whole)
	refused(err, "no path")

	file.records = file.records[:1]
	fileOf(file.records[0])["content"] = int32(0)
	_, err = entriesOf(manifest, file.bytes(t), Whole)
	refused(err, "data or deletes")
}

func TestASchemaThatHoldsItselfIsRefused(t *testing.T) {
	_, err := newDialect(writing{schema: `{"type": "record", "name": "r", "fields": [{"name": "next", "type": ["null", "r"]}]}`}, nil)
	require.ErrorContains(t, err, "too deep")
}

func TestAManifestIsWholeIfItsLengthOrItsCountsSaySo(t *testing.T) {
	for _, c := range []struct {
		listed Listed
		whole  bool
	}{
		{Listed{Length: 100, Entries: 9}, true},
		{Listed{Length: 100, Entries: 0}, true},
		{Listed{Length: 150, Entries: 5}, true},
		{Listed{Length: 50, Entries: 5}, true},
		{Listed{Length: 150, Entries: 9}, false},
		{Listed{Length: 50, Entries: 9}, false},
		{Listed{Length: 150, Entries: -1}, false},
		{Listed{Length: 150, Entries: 1}, false},
		{Listed{Length: 50, Entries: 1}, true},
	} {
		require.Equal(t, c.whole, c.listed.checkWhole(5, 100) == nil, "%+v", c.listed)
	}
}
