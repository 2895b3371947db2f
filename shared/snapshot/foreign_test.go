package snapshot_test

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/manifests"
	"sinter/shared/planner"
)

// removedVectors returns the paths that the head's DELETED entries of vectors name.
func removedVectors(t *testing.T, f fixture) (paths []string) {
	err := new(manifests.Reader).Each(t.Context(), f.Load().Store, f.Manifests(), manifests.Whole, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		if !manifests.Live(entry) && entry.DataFile().FileFormat() == iceberg.PuffinFile {
			paths = append(paths, entry.DataFile().FilePath())
		}
		return nil
	})
	require.NoError(t, err)
	return paths
}

// Java's expiry deletes the whole file that a DELETED entry names.
func TestAPuffinFileIsMarkedDeletedOnlyWithItsLastVector(t *testing.T) {
	f := ofVersion(t, 3, &sample.ByRegion)
	f.Append(2)
	f.DeleteWhere(iceberg.IsIn(iceberg.Reference("id"), int64(2), int64(3)))
	_, vectors := f.Count()
	require.Equal(t, 2, vectors)
	require.Len(t, f.Entries(), 8+1, "both are in one file")

	compact(t, f, planner.Request{Where: "region = 'asia'"}, 7, 1)
	require.Empty(t, removedVectors(t, f))
	compact(t, f, planner.Request{}, 4, 0)
	require.Len(t, removedVectors(t, f), 1)
}
