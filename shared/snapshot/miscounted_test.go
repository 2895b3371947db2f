package snapshot_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/objects"
)

// recordRows makes the entry of each data file of a version 2 table give this count.
func recordRows(t *testing.T, f fixture, rows int64) {
	var data bytes.Buffer
	head, entries := f.Head(), f.Entries()
	w, err := iceberg.NewManifestWriter(2, &data, *iceberg.UnpartitionedSpec, sample.Orders, head.SnapshotID)
	require.NoError(t, err)
	for path, e := range entries {
		d := e.DataFile()
		b, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, d.ContentType(), path, d.FileFormat(), nil, nil, nil, rows, d.FileSizeBytes())
		require.NoError(t, err)
		require.NoError(t, w.Existing(iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, &head.SnapshotID, new(e.SequenceNum()), e.FileSequenceNum(), b.Build())))
	}
	require.NoError(t, w.Close())
	path := head.ManifestList + "-miscounted.avro"
	require.NoError(t, objects.Put(t.Context(), f.Load().Store, path, data.Bytes()))
	manifest := iceberg.NewManifestFile(2, path, int64(data.Len()), 0, head.SnapshotID).SequenceNum(head.SequenceNumber, 1)
	f.SetManifests([]iceberg.ManifestFile{manifest.ExistingFiles(int32(len(entries))).ExistingRows(rows * int64(len(entries))).Build()})
}

func TestDeletesBeyondAWrongRecordCountAreAppliedAndCarriedOver(t *testing.T) {
	const stored = 8
	for _, recorded := range []int64{2, 100} {
		t.Run(fmt.Sprint(recorded), func(t *testing.T) {
			f := ofVersion(t, 2, nil)
			f.Append(2)
			recordRows(t, f, recorded)
			f.Delete(5, mor)
			r := f.Merge("")
			f.Delete(7, mor)
			f.Delete(14, mor)

			require.Empty(t, commit(t, f, r))

			require.EqualValues(t, 2*stored-3, f.Rows().Count)
			require.Equal(t, 2*(stored-recorded), r.Rewrites[0].Uncounted)
			require.EqualValues(t, 1, r.Rewrites[0].Dropped)
		})
	}
}
