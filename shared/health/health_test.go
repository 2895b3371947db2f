package health

import (
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

// metadata has its first snapshot as the current one.
type metadata struct {
	table.Metadata
	version   int
	props     iceberg.Properties
	keys      []table.EncryptionKey
	snapshots []table.Snapshot
	schemas   []*iceberg.Schema
}

func (m metadata) Version() int                                  { return m.version }
func (m metadata) Properties() iceberg.Properties                { return m.props }
func (m metadata) Snapshots() []table.Snapshot                   { return m.snapshots }
func (m metadata) Schemas() []*iceberg.Schema                    { return m.schemas }
func (m metadata) EncryptionKeys() iter.Seq[table.EncryptionKey] { return slices.Values(m.keys) }

func (m metadata) CurrentSnapshot() *table.Snapshot {
	if len(m.snapshots) == 0 {
		return nil
	}
	return &m.snapshots[0]
}

func (m metadata) SnapshotByID(id int64) *table.Snapshot {
	if i := slices.IndexFunc(m.snapshots, func(s table.Snapshot) bool { return s.SnapshotID == id }); i >= 0 {
		return &m.snapshots[i]
	}
	return nil
}

func TestAnUnsupportedTableSaysWhy(t *testing.T) {
	require.Empty(t, Unwritable(metadata{version: 3}, ""))
	require.Empty(t, Unwritable(metadata{version: 1, snapshots: make([]table.Snapshot, 1)}, ""), "its manifests are inline")
	for want, m := range map[string]metadata{
		"is encrypted":     {props: iceberg.Properties{"encryption.key-id": "k"}},
		"encrypted":        {keys: make([]table.EncryptionKey, 1)},
		"format version 4": {version: 4},
	} {
		require.Contains(t, Unwritable(m, ""), want)
	}
}

func TestMergeOnReadShowsInPropertiesOrHistory(t *testing.T) {
	mode := iceberg.Properties{"write.merge.mode": " Merge-On-Read"}
	require.True(t, IsMergeOnRead(metadata{version: 2, props: mode}, false))
	require.True(t, IsMergeOnRead(metadata{version: 2, props: iceberg.Properties{"write.upsert.enabled": "true"}}, false))
	require.True(t, IsMergeOnRead(metadata{version: 2}, true))
	require.False(t, IsMergeOnRead(metadata{version: 2}, false))
	require.False(t, IsMergeOnRead(metadata{version: 1, props: mode}, false))
	for count, want := range map[string]bool{"1": true, "0": false, "many": false} {
		older := table.Snapshot{Summary: &table.Summary{Properties: iceberg.Properties{"total-delete-files": count}}}
		require.Equal(t, want, ShowsDeleteFiles(metadata{snapshots: []table.Snapshot{{}, older}}))
	}
}

func TestSnapshotsSinceFollowsParentsOnly(t *testing.T) {
	child := func(id, parent int64) table.Snapshot {
		return table.Snapshot{SnapshotID: id, ParentSnapshotID: &parent}
	}
	history := []table.Snapshot{child(5, 3), child(4, 3), child(3, 2), {SnapshotID: 1}}
	for name, c := range map[string]struct {
		snapshots []table.Snapshot
		since     int64
		want      []int64
		connected bool
	}{
		"the head":               {history, 5, nil, true},
		"its parent":             {history, 3, []int64{5}, true},
		"an expired ancestor":    {history, 2, []int64{3, 5}, true},
		"one beyond a gap":       {history, 1, nil, false},
		"one rolled back":        {history, 4, nil, false},
		"a history with a cycle": {[]table.Snapshot{child(1, 2), child(2, 1)}, 9, nil, false},
		"an empty table":         {nil, 1, nil, false},
	} {
		ids, connected := SnapshotsSince(metadata{snapshots: c.snapshots}, "", c.since)
		require.Equal(t, c.want, slices.Sorted(maps.Keys(ids)), name)
		require.Equal(t, c.connected, connected, name)
	}
}

func TestASnapshotsSchemaIsKnownOnlyByAnIDThatTheTableHas(t *testing.T) {
	m := metadata{schemas: []*iceberg.Schema{iceberg.NewSchema(3), iceberg.NewSchema(0)}}

	require.Same(t, m.schemas[1], SchemaAt(m, &table.Snapshot{SchemaID: new(0)}))
	require.Nil(t, SchemaAt(m, &table.Snapshot{SchemaID: new(1)}))
	require.Nil(t, SchemaAt(m, &table.Snapshot{}))
	require.Nil(t, SchemaAt(m, nil))
}
