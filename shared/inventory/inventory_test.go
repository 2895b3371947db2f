package inventory

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"sinter/shared/objects"
	"sinter/shared/objects/filestore"
)

func TestBothFormatsResumeAndSkipOldVersions(t *testing.T) {
	type record struct {
		Bucket   string    `parquet:"bucket"`
		Key      string    `parquet:"key"`
		Version  string    `parquet:"version_id"`
		Latest   bool      `parquet:"is_latest"`
		Marker   bool      `parquet:"is_delete_marker"`
		Modified time.Time `parquet:"last_modified_date,timestamp(millisecond)"`
	}
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	var records []record
	var csv, columns bytes.Buffer
	text := gzip.NewWriter(&csv)
	for i := range 1500 {
		records = append(records, record{"b", fmt.Sprintf("a+b %%2F/%d", i), "v", i%3 != 1, i%3 == 2, at})
		fmt.Fprintf(text, "\"b\",\"a%%2Bb+%%252F/%d\",\"%t\",\"%t\",\"2026-01-02T03:04:05.000Z\"\n", i, i%3 != 1, i%3 == 2)
	}
	require.NoError(t, text.Close())
	require.NoError(t, parquet.Write(&columns, records))

	for data, names := range map[*bytes.Buffer][]string{&csv: {"Bucket", "Key", "IsLatest", "IsDeleteMarker", "LastModifiedDate"}, &columns: nil} {
		part := Part{t.TempDir() + "/part", int64(data.Len()), names}
		require.NoError(t, objects.Put(t.Context(), filestore.Store{}, part.Location, data.Bytes()))
		var all []objects.Object
		for row := int64(0); row < 1500; {
			require.NoError(t, part.Read(t.Context(), filestore.Store{}, row, func(page []objects.Object, next int64) bool {
				all, row = append(all, page...), next
				return false
			}))
		}
		require.Len(t, all, 500)
		require.Equal(t, "s3://b/a+b %2F/1497", all[499].Location)
		require.True(t, at.Equal(all[499].Modified))

		part.Size -= 9
		require.ErrorContains(t, part.Read(t.Context(), filestore.Store{}, 0, func([]objects.Object, int64) bool { return true }), part.Location)
	}
}

func TestAReportThatCannotServeSaysWhy(t *testing.T) {
	for manifest, want := range map[string]string{
		`a,b`: "not the manifest.json",
		`{"sourceBucket": "a", "destinationBucket": "b", "fileFormat": "ORC"}`:                              "CSV or Parquet",
		`{"sourceBucket": "a", "destinationBucket": "b", "fileFormat": "CSV", "fileSchema": "Bucket, Key"}`: "Last modified",
	} {
		location := t.TempDir() + "/manifest.json"
		require.NoError(t, objects.Put(t.Context(), filestore.Store{}, location, []byte(manifest)))
		_, err := Open(t.Context(), filestore.Store{}, location)
		require.ErrorContains(t, err, want)
	}
}
