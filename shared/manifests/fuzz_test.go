package manifests

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"sinter/shared/limits/limitstest"
)

var briefList = avro.MustParse(`{"type": "record", "name": "manifest_file", "fields": [
	{"name": "manifest_path", "type": "string"}, {"name": "manifest_length", "type": "long"},
	{"name": "partitions", "type": {"type": "array", "items": "bytes"}}, {"name": "added_files_count", "type": ["null", "int"]}]}`)

// FuzzContainer holds our reader of Avro files to the library's: what we accept, it reads the same.
func FuzzContainer(f *testing.F) {
	for _, options := range [][]ocf.WriterOpt{{}, {ocf.WithCodec(ocf.DeflateCodec(1))}, {ocf.WithCodec(ocf.SnappyCodec())}, {ocf.WithCodec(ocf.MustZstdCodec(nil, nil))}} {
		var file bytes.Buffer
		w, err := ocf.NewWriter(&file, briefList, options...)
		require.NoError(f, err)
		for i := range 3 {
			require.NoError(f, w.Encode(map[string]any{"manifest_path": fmt.Sprint("m", i), "manifest_length": int64(i), "partitions": [][]byte{{1}}, "added_files_count": nil}))
			require.NoError(f, w.Flush())
		}
		f.Add(file.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var list []Listed
		var err error
		limitstest.RequireWithin(t, 256<<20, func() { list, err = DecodeList("list", data) })
		if err != nil {
			return
		}
		theirs, err := ocf.NewReader(bytes.NewReader(data))
		if err != nil { // it is stricter about names
			return
		}
		defer theirs.Close()
		for _, m := range list {
			var record struct {
				Path string `avro:"manifest_path"`
			}
			if theirs.Decode(&record) != nil { // and about the fields that we skip
				return
			}
			require.Equal(t, record.Path, m.Path)
		}
		require.Error(t, theirs.Decode(new(any)), "we missed a record")
	})
}

// FuzzManifest cuts a manifest and changes a byte of its blocks. Neither reader may take that for fewer entries.
func FuzzManifest(f *testing.F) {
	const entries = 2000 // several blocks
	var all []iceberg.ManifestEntry
	for i := range entries {
		b, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, fmt.Sprintf("s3://b/%080d", i), iceberg.ParquetFile, nil, nil, nil, 1, 1)
		require.NoError(f, err)
		all = append(all, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(int64(1)), new(int64(1)), nil, b.Build()))
	}
	var file bytes.Buffer
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	manifest, err := iceberg.WriteManifest("m", &file, 2, *iceberg.UnpartitionedSpec, schema, 1, all)
	require.NoError(f, err)
	whole := file.Bytes()
	marker := whole[len(whole)-16:]
	header := bytes.Index(whole, marker) + len(marker)
	f.Add(uint16(0), uint16(0), uint8(0))
	f.Add(uint16(0), uint16(0), uint8(2))
	f.Add(uint16(len(whole)-header), uint16(0), uint8(0))
	f.Add(uint16(len(whole)-bytes.LastIndex(whole[:len(whole)-1], marker)-len(marker)), uint16(0), uint8(0))
	f.Fuzz(func(t *testing.T, cut, at uint16, flip uint8) {
		data := bytes.Clone(whole)
		data[header+int(at)%(len(data)-header)] ^= flip
		data = data[:len(data)-int(cut)%len(data)]
		var paths, decoded int
		limitstest.RequireWithin(t, 256<<20, func() {
			if DecodePaths(Listed{Length: manifest.Length(), Entries: entries}, data, func(string, int64) { paths++ }) == nil {
				require.Len(t, data, len(whole))
				require.True(t, paths == entries || flip != 0)
			}
			if Decode(manifest, data, WithBounds, func(iceberg.ManifestFile, iceberg.ManifestEntry) error { decoded++; return nil }) == nil {
				require.Equal(t, entries, decoded)
			}
		})
	})
}
