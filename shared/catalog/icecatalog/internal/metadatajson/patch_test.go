package metadatajson_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/catalog/icecatalog/internal/metadatajson"
)

const (
	schema = `{"type":"struct","schema-id":0,"x":1,"fields":[` +
		`{"id":1,"name":"id","required":false,"type":"long","initial-default":9007199254740993},` +
		`{"id":2,"name":"price","required":false,"type":"double","write-default":0.0}]}`
	first       = `{"snapshot-id":1,"sequence-number":1,"timestamp-ms":1000,"manifest-list":"s3://b/1.avro","key-id":"k","summary":{"operation":"append","z":"<","a":"1"}}`
	second      = `{"snapshot-id":2,"sequence-number":2,"timestamp-ms":2000,"manifest-list":"s3://b/2.avro","x":[1.0]}`
	third       = `{"snapshot-id":3,"sequence-number":3,"timestamp-ms":3000,"manifest-list":"s3://b/3.avro","summary":{}}`
	firstStats  = `{"snapshot-id":1,"statistics-path":"s3://b/1.stats","file-size-in-bytes":9,"file-footer-size-in-bytes":5,"blob-metadata":[{"type":"t","snapshot-id":1,"sequence-number":1,"fields":[1]}]}`
	secondStats = `{"snapshot-id":2,"statistics-path":"s3://b/2.stats","file-size-in-bytes":9,"file-footer-size-in-bytes":5,"blob-metadata":[]}`
	log         = `{"snapshot-id":1,"timestamp-ms":1000},{"snapshot-id":2,"timestamp-ms":2000},{"snapshot-id":3,"timestamp-ms":3000,"x":1}`
	tag         = `"old":{"type":"TAG","snapshot-id":1,"x":1}`

	version3 = `{"x":{"b":1e0,"a":null},"format-version":3,"table-uuid":"9C12D441-03FE-4693-9A96-A0705DDF69C1","location":"s3://b/t/",` +
		`"last-sequence-number":3,"last-updated-ms":3000,"last-column-id":2,"current-schema-id":0,"schemas":[` + schema + `],` +
		`"default-spec-id":0,"partition-specs":[{"spec-id":0,"fields":[]}],"last-partition-id":999,` +
		`"default-sort-order-id":0,"sort-orders":[{"order-id":0,"fields":[]}],"properties":{},"current-snapshot-id":3,"next-row-id":7,` +
		`"refs":{"main":{"x":1,"snapshot-id":3,"type":"branch","max-ref-age-ms":5},` + tag + `},` +
		`"snapshots":[` + first + `,` + second + `,` + third + `],"statistics":[` + firstStats + `,` + secondStats + `],` +
		`"partition-statistics":[{"snapshot-id":2,"statistics-path":"s3://b/2.parquet","file-size-in-bytes":9}],` +
		`"snapshot-log":[` + log + `],"metadata-log":[{"metadata-file":"s3://b/0.json","timestamp-ms":1,"x":1}]}`

	inline   = `{"snapshot-id":1,"timestamp-ms":1000,"manifests":["s3://b/m.avro"]}`
	version1 = `{"format-version":1,"location":"s3://b/t","last-updated-ms":1000,"last-column-id":2,"schema":` + schema + `,` +
		`"partition-spec":[{"name":"id","transform":"identity","source-id":1}],"current-snapshot-id":1,"snapshots":[` + inline + `]}`
)

type members = map[string]string

func membersOf(t *testing.T, text string) members {
	var raw map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(text), &raw))
	found := members{}
	for name, value := range raw {
		found[name] = string(value)
	}
	return found
}

// commit also checks that the patched file reads back as what iceberg-go meant to write.
func commit(t *testing.T, stored string, updates ...table.Update) (patched string, updatedMs int64) {
	before, _, err := metadatajson.Parse([]byte(stored))
	require.NoError(t, err)
	after, err := table.UpdateTableMetadata(before, updates, "s3://b/1.json")
	require.NoError(t, err)
	text, err := metadatajson.Patch([]byte(stored), before, after)
	require.NoError(t, err)
	read, _, err := metadatajson.Parse(text)
	require.NoError(t, err)
	require.Equal(t, after.Snapshots(), read.Snapshots())
	require.Equal(t, after.CurrentSnapshot(), read.CurrentSnapshot())
	require.True(t, after.CurrentSchema().Equals(read.CurrentSchema()))
	require.True(t, after.PartitionSpec().Equals(read.PartitionSpec()))
	require.Equal(t, after.TableUUID(), read.TableUUID())
	return string(text), after.LastUpdatedMillis()
}

func TestACommitChangesOnlyWhatItMeansTo(t *testing.T) {
	added := &table.Snapshot{SnapshotID: 4, SequenceNumber: 4, TimestampMs: 4000, ManifestList: "s3://b/4.avro", FirstRowID: new(int64(7)), AddedRows: new(int64(2))}
	loaded, _, err := metadatajson.Parse([]byte(version3))
	require.NoError(t, err)
	wider := iceberg.NewSchema(1, append(loaded.CurrentSchema().Fields(), iceberg.NestedField{ID: 3, Name: "w", Type: iceberg.PrimitiveTypes.Float32, WriteDefault: 2.0})...)
	const widerJSON = `{"type":"struct","fields":[{"type":"long","id":1,"name":"id","required":false,"initial-default":9007199254740993},` +
		`{"type":"double","id":2,"name":"price","required":false,"write-default":0.0},` +
		`{"type":"float","id":3,"name":"w","required":false,"write-default":2.0}],"schema-id":1,"identifier-field-ids":[]}`

	for name, c := range map[string]struct {
		stored  string
		updates []table.Update
		// want has the members that change. An empty one is removed.
		want members
	}{
		"a snapshot on main": {
			version3,
			[]table.Update{table.NewAddSnapshotUpdate(added), table.NewSetSnapshotRefUpdate("main", 4, table.BranchRef, 0, 0, 3)},
			members{
				"last-sequence-number": "4", "next-row-id": "9", "current-snapshot-id": "4",
				"refs":         `{"main":{"x":1,"snapshot-id":4,"type":"branch","min-snapshots-to-keep":3},` + tag + `}`,
				"snapshot-log": `[` + log + `,{"snapshot-id":4,"timestamp-ms":4000}]`,
				"snapshots": `[` + first + `,` + second + `,` + third +
					`,{"snapshot-id":4,"sequence-number":4,"timestamp-ms":4000,"manifest-list":"s3://b/4.avro","first-row-id":7,"added-rows":2}]`,
			},
		},
		"an expiry takes statistics, and the log up to the gap": {
			version3,
			[]table.Update{table.NewRemoveSnapshotsUpdate([]int64{2}, false)},
			members{
				"snapshots": `[` + first + `,` + third + `]`, "statistics": `[` + firstStats + `]`, "partition-statistics": `[]`,
				"snapshot-log": `[{"snapshot-id":3,"timestamp-ms":3000,"x":1}]`,
			},
		},
		"main is removed": {
			version3, []table.Update{table.NewRemoveSnapshotRefUpdate("main")},
			members{"refs": `{` + tag + `}`, "current-snapshot-id": "null"},
		},
		"properties keep their order": {
			strings.Replace(version3, `"properties":{}`, `"properties":{"z":"\u0031","gone":"1","m":"1"}`, 1),
			[]table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"a": "2", "m": "2"}), table.NewRemovePropertiesUpdate([]string{"gone"})},
			members{"properties": `{"z":"\u0031","m":"2","a":"2"}`},
		},
		"the last property leaves an empty map": {
			strings.Replace(version3, `"properties":{}`, `"properties":{"a":"1"}`, 1),
			[]table.Update{table.NewRemovePropertiesUpdate([]string{"a"})},
			members{"properties": `{}`},
		},
		"the metadata log is cut": {
			version3, []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"write.metadata.previous-versions-max": "1"})},
			members{"properties": `{"write.metadata.previous-versions-max":"1"}`, "metadata-log": `[{"metadata-file":"s3://b/1.json","timestamp-ms":3000}]`},
		},
		"new statistics have no nulls": {
			version3,
			[]table.Update{table.NewSetStatisticsUpdate(table.StatisticsFile{SnapshotID: 2, StatisticsPath: "p", BlobMetadata: []table.BlobMetadata{{Type: "t"}}})},
			members{"statistics": `[` + firstStats + `,{"snapshot-id":2,"statistics-path":"p","file-size-in-bytes":0,"file-footer-size-in-bytes":0,` +
				`"blob-metadata":[{"type":"t","snapshot-id":0,"sequence-number":0,"fields":[]}]}]`},
		},
		"a new schema keeps the spelling of defaults": {
			version3, []table.Update{table.NewAddSchemaUpdate(wider), table.NewSetCurrentSchemaUpdate(-1)},
			members{"schemas": `[` + schema + `,` + widerJSON + `]`, "current-schema-id": "1", "last-column-id": "3"},
		},
		"version 1 gains refs and logs, and nothing else": {
			version1,
			[]table.Update{
				table.NewAddSnapshotUpdate(&table.Snapshot{SnapshotID: 2, TimestampMs: 2000, ManifestList: "l"}),
				table.NewSetSnapshotRefUpdate("main", 2, table.BranchRef, 0, 0, 0),
			},
			members{
				"snapshots": `[` + inline + `,{"snapshot-id":2,"timestamp-ms":2000,"manifest-list":"l"}]`, "current-snapshot-id": "2",
				"refs": `{"main":{"snapshot-id":2,"type":"branch"}}`, "snapshot-log": `[{"snapshot-id":2,"timestamp-ms":2000}]`,
			},
		},
		"the first tag spells out main": {
			version1, []table.Update{table.NewSetSnapshotRefUpdate("v", 1, table.TagRef, 0, 0, 0)},
			members{"refs": `{"main":{"snapshot-id":1,"type":"branch"},"v":{"snapshot-id":1,"type":"tag"}}`},
		},
		"version 1 without a head": {
			version1, []table.Update{table.NewRemoveSnapshotRefUpdate("main")},
			members{"refs": `{}`, "current-snapshot-id": "-1"},
		},
		"version 1's only spec follows the default": {
			version1, []table.Update{table.NewAddPartitionSpecUpdate(iceberg.UnpartitionedSpec, false), table.NewSetDefaultSpecUpdate(-1)},
			members{
				"partition-spec": `[]`, "default-spec-id": "1", "last-partition-id": "1000",
				"partition-specs": `[{"spec-id":0,"fields":[{"source-id":1,"field-id":1000,"name":"id","transform":"identity"}]},{"spec-id":1,"fields":[]}]`,
			},
		},
		"an upgrade adds what becomes required": {
			strings.Replace(version1, `{`, `{"table-uuid":"9c12d441-03fe-4693-9a96-a0705ddf69c1",`, 1),
			[]table.Update{table.NewUpgradeFormatVersionUpdate(3)},
			members{
				"format-version": "3", "last-sequence-number": "0", "next-row-id": "0", "schema": "", "partition-spec": "",
				"schemas": `[` + schema + `]`, "current-schema-id": "0", "default-spec-id": "0", "last-partition-id": "1000",
				"partition-specs": `[{"spec-id":0,"fields":[{"source-id":1,"field-id":1000,"name":"id","transform":"identity"}]}]`,
				"sort-orders":     `[{"order-id":0,"fields":[]}]`, "default-sort-order-id": "0",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			patched, updatedMs := commit(t, c.stored, c.updates...)
			want := membersOf(t, c.stored)
			entry := `{"metadata-file":"s3://b/1.json","timestamp-ms":` + want["last-updated-ms"] + `}]`
			if earlier, ok := want["metadata-log"]; ok {
				want["metadata-log"] = strings.TrimSuffix(earlier, "]") + "," + entry
			} else {
				want["metadata-log"] = "[" + entry
			}
			want["last-updated-ms"] = strconv.FormatInt(updatedMs, 10)
			for member, value := range c.want {
				want[member] = value
				if value == "" {
					delete(want, member)
				}
			}
			require.Equal(t, want, membersOf(t, patched))
		})
	}
}

func TestNoChangeGivesTheSameBytes(t *testing.T) {
	for _, stored := range []string{version1, version3} {
		metadata, _, err := metadatajson.Parse([]byte(stored))
		require.NoError(t, err)
		patched, err := metadatajson.Patch([]byte(stored), metadata, metadata)
		require.NoError(t, err)
		require.Equal(t, stored, string(patched))
	}
}

func BenchmarkManySnapshots(b *testing.B) {
	var snapshots strings.Builder
	for id := range 200_000 {
		fmt.Fprintf(&snapshots, `{"snapshot-id":%d,"sequence-number":1,"timestamp-ms":1000,"manifest-list":"s3://b/t/metadata/snap-%[1]d.avro","schema-id":0,`+
			`"summary":{"operation":"append","added-data-files":"1","added-records":"10","total-records":"10","total-data-files":"1","total-files-size":"1000"}},`, id+10)
	}
	stored := []byte(strings.Replace(version3, first, snapshots.String()+first, 1))
	before, _, err := metadatajson.Parse(stored)
	require.NoError(b, err)
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			_, _, err := metadatajson.Parse(stored)
			require.NoError(b, err)
		}
	})
	b.Run("commit", func(b *testing.B) {
		for b.Loop() {
			after, err := table.UpdateTableMetadata(before, []table.Update{table.NewRemoveSnapshotsUpdate([]int64{10}, false)}, "s3://b/1.json")
			require.NoError(b, err)
			_, err = metadatajson.Patch(stored, before, after)
			require.NoError(b, err)
		}
	})
}
