package limits_test

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"sinter/shared/limits"
	"sinter/shared/manifests"
	"sinter/shared/objects/filestore"
)

var listSchema = avro.MustParse(`{"type": "record", "name": "manifest_file", "fields": [
	{"name": "manifest_path", "type": "string"}, {"name": "manifest_length", "type": "long"}]}`)

// deflated returns a stream that inflates to this many copies of data.
func deflated(data []byte, copies int) []byte {
	var piece bytes.Buffer
	w := must(flate.NewWriter(&piece, flate.BestCompression))
	must(w.Write(data))
	must(0, w.Flush())
	return append(bytes.Repeat(piece.Bytes(), copies), 3, 0) // an empty last block
}

// withBlocks adds copies of a block to an Avro file.
func withBlocks(file []byte, copies int, records int64, block []byte) []byte {
	sizes := binary.AppendVarint(binary.AppendVarint(nil, records), int64(len(block)))
	return append(file, bytes.Repeat(slices.Concat(sizes, block, file[len(file)-16:]), copies)...)
}

func emptyList(codec ocf.Codec) []byte {
	var file bytes.Buffer
	must(0, must(ocf.NewWriter(&file, listSchema, ocf.WithCodec(codec))).Close())
	return file.Bytes()
}

func TestAManifestListPastALimitIsRefused(t *testing.T) {
	refused := func(name string, limit limits.Limit, build func() []byte) {
		capped(t, name, func(t *testing.T) {
			path, data := filepath.Join(t.TempDir(), "list.avro"), build()
			require.NoError(t, os.WriteFile(path, data, 0o600))
			_, err := manifests.List(t.Context(), filestore.Store{}, path)
			requireRefused(t, limit, err)
			_, err = manifests.DecodeList(path, data)
			requireRefused(t, limit, err)
		})
	}
	deflate, zeros := ocf.DeflateCodec(1), func() []byte { return make([]byte, 1<<20) }
	refused("deflate", limits.AvroBlock, func() []byte { return withBlocks(emptyList(deflate), 1, 1, deflated(zeros(), 4096)) })
	refused("snappy", limits.AvroBlock, func() []byte {
		return withBlocks(emptyList(ocf.SnappyCodec()), 1, 1, append(binary.AppendUvarint(nil, 1<<30), make([]byte, 16)...))
	})
	refused("zstd", limits.AvroBlock, func() []byte {
		codec := ocf.MustZstdCodec(nil, nil)
		return withBlocks(emptyList(codec), 1, 1, bytes.Repeat(must(codec.Compress(zeros())), 4096))
	})
	refused("entries", limits.Manifests, func() []byte { return withBlocks(emptyList(deflate), 4096, 1<<19, deflated(zeros(), 1)) })
	refused("blocks", limits.Manifest, func() []byte {
		record := slices.Concat(binary.AppendVarint(nil, 1<<20), zeros(), []byte{0})
		return withBlocks(emptyList(deflate), 4096, 1, deflated(record, 1))
	})
}

func TestAManifestPastALimitIsRefused(t *testing.T) {
	ignore := func(iceberg.ManifestFile, iceberg.ManifestEntry) error { return nil }
	capped(t, "size", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "manifest.avro")
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		require.NoError(t, os.Truncate(path, 1<<30))
		list := []iceberg.ManifestFile{iceberg.NewManifestFile(2, path, 1<<30, 0, 1).Build()}
		requireRefused(t, limits.Manifest, new(manifests.Reader).Each(t.Context(), filestore.Store{}, list, manifests.Whole, ignore))
	})
	capped(t, "block", func(t *testing.T) {
		var file bytes.Buffer
		data := must(iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, "f", iceberg.ParquetFile, nil, nil, nil, 1, 1)).Build()
		entry := iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(int64(1)), new(int64(1)), nil, data)
		manifest := must(iceberg.WriteManifest("m", &file, 2, *iceberg.UnpartitionedSpec, blobs, 1, []iceberg.ManifestEntry{entry}))
		bomb := withBlocks(file.Bytes(), 1, 1, deflated(make([]byte, 1<<20), 4096))
		requireRefused(t, limits.AvroBlock, manifests.Decode(manifest, bomb, manifests.Whole, ignore))
		requireRefused(t, limits.AvroBlock, manifests.DecodePaths(manifests.Listed{}, bomb, func(string, int64) {}))
	})
}
