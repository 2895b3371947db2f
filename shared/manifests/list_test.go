package manifests

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/objects/filestore"
)

// history is the metadata of a table whose only other snapshot is the parent.
type history struct {
	table.Metadata
	parent *table.Snapshot
}

func (h history) SnapshotByID(int64) *table.Snapshot { return h.parent }

// snapshotOf lists this many manifests of one file each, and has a summary that counts total files.
func snapshotOf(t *testing.T, manifests, total int) *table.Snapshot {
	var list []iceberg.ManifestFile
	for i := range manifests {
		list = append(list, iceberg.NewManifestFile(2, fmt.Sprintf("%0200d", i), 1, 0, 1).AddedFiles(1).SequenceNum(1, 1).Build())
	}
	var file bytes.Buffer
	require.NoError(t, iceberg.WriteManifestList(2, &file, 1, nil, new(int64(1)), 0, list))
	s := &table.Snapshot{ParentSnapshotID: new(int64(0)), ManifestList: filepath.Join(t.TempDir(), "list.avro")}
	s.Summary = &table.Summary{Properties: iceberg.Properties{"total-data-files": strconv.Itoa(total)}}
	require.NoError(t, os.WriteFile(s.ManifestList, file.Bytes(), 0o600))
	return s
}

func TestAListCutAtAnyBlockBoundaryIsRefused(t *testing.T) {
	head, m := snapshotOf(t, 1000, 1000), history{parent: snapshotOf(t, 999, 999)}
	list, err := WholeList(t.Context(), filestore.Store{}, m, head)
	require.NoError(t, err)
	require.Len(t, list, 1000)

	data, err := os.ReadFile(head.ManifestList)
	require.NoError(t, err)
	blocks := bytes.SplitAfter(data, data[len(data)-16:])
	require.Greater(t, len(blocks), 4)
	for kept := 1; kept < len(blocks)-1; kept++ {
		require.NoError(t, os.WriteFile(head.ManifestList, bytes.Join(blocks[:kept], nil), 0o600))
		_, err := WholeList(t.Context(), filestore.Store{}, m, head)
		require.ErrorContains(t, err, "may be cut short")
	}
}

func TestASummaryThatWasAlreadyWrongIsNotTakenForACut(t *testing.T) {
	list, err := WholeList(t.Context(), filestore.Store{}, history{parent: snapshotOf(t, 2, 7)}, snapshotOf(t, 3, 8))
	require.NoError(t, err)
	require.Len(t, list, 3)
}
