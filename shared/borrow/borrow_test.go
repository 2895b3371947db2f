package borrow_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/borrow"
)

// metadataJSON has a chain of snapshots, of which only the last is the target of a ref.
func metadataJSON(version, count int) []byte {
	var snapshots []string
	for id := 1; id <= count; id++ {
		snapshots = append(snapshots, fmt.Sprintf(`{"snapshot-id": %d, "timestamp-ms": %[1]d, "manifest-list": "s3://b/t/%[1]d.avro",
			"summary": {"operation": "append", "added-records": "%[1]d"}}`, id))
	}
	counters := map[int]string{2: `"last-sequence-number": 0,`, 3: `"last-sequence-number": 0, "next-row-id": 0,`}
	current := count
	if count == 0 {
		current = -1
	}
	return fmt.Appendf(nil, `{"format-version": %d, "table-uuid": "0b2f1c1e-5d0a-4a52-9a55-3f6d2f0c7a11", "location": "s3://b/t",
		%s "last-updated-ms": 100, "last-column-id": 1,
		"current-schema-id": 0, "schemas": [{"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "n", "type": "long", "required": true}]}],
		"default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": []}], "last-partition-id": 999,
		"default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}],
		"current-snapshot-id": %d, "snapshots": [%s]}`, version, counters[version], current, strings.Join(snapshots, ","))
}

func parse(t *testing.T, version, count int) table.Metadata {
	m, err := table.ParseMetadataBytes(metadataJSON(version, count))
	require.NoError(t, err)
	return m
}

func TestTheSnapshotsAreThoseOfTheMetadata(t *testing.T) {
	for version := 1; version <= 3; version++ {
		for _, count := range []int{0, 1, 5} {
			m := parse(t, version, count)
			require.Len(t, borrow.Snapshots(m), count)
			require.Equal(t, m.Snapshots(), borrow.Snapshots(m))
		}
	}
}

func TestSummariesAreNotCopied(t *testing.T) {
	for version := 1; version <= 3; version++ {
		parsed := parse(t, version, 3)
		built, err := table.UpdateTableMetadata(parsed, []table.Update{table.NewRemoveSnapshotsUpdate([]int64{1}, false)}, "")
		require.NoError(t, err)
		require.Len(t, borrow.Snapshots(built), 2)
		for _, m := range []table.Metadata{parsed, built} {
			require.Same(t, borrow.Snapshots(m)[0].Summary, borrow.Snapshots(m)[0].Summary)
		}
	}
}

func TestTheCallerMayFilterAndReorderTheSlice(t *testing.T) {
	m := parse(t, 2, 5)
	want := m.Snapshots()
	slices.Reverse(slices.DeleteFunc(borrow.Snapshots(m), func(s table.Snapshot) bool { return s.SnapshotID == 2 }))
	require.Equal(t, want, m.Snapshots())
}

func TestSnapshotsThatAreNotYetDecodedAreNotMissed(t *testing.T) {
	for version := 1; version <= 3; version++ {
		deferred, err := table.ParseMetadataBytesDeferredSnapshots(metadataJSON(version, 5))
		require.NoError(t, err)
		require.Equal(t, parse(t, version, 5).Snapshots(), borrow.Snapshots(deferred))
	}
}

type withoutTheFirst struct{ table.Metadata }

func (m withoutTheFirst) Snapshots() []table.Snapshot { return m.Metadata.Snapshots()[1:] }

func TestAnotherImplementationIsAsked(t *testing.T) {
	require.Len(t, borrow.Snapshots(withoutTheFirst{parse(t, 2, 5)}), 4)
}
