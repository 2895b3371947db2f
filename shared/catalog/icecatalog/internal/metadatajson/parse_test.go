package metadatajson_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/catalog/icecatalog/internal/metadatajson"
)

func TestWhatJavaLoadsIsLoadedWholeAndKept(t *testing.T) {
	const orders = `"default-sort-order-id":0,"sort-orders":[{"order-id":0,"fields":[]}]`
	for name, c := range map[string]struct{ in, old, odd string }{
		"capitals in a type":       {version3, `"type":"long"`, `"type":"LONG"`},
		"spaces in a nested type":  {version3, `"type":"long"`, `"type":{"type":"map","key-id":8,"key":"Fixed[ 2 ]","value-id":9,"value":"DECIMAL( 9, 2 )","value-required":true}`},
		"capitals in a sort order": {version3, orders, `"default-sort-order-id":1,"sort-orders":[{"order-id":1,"fields":[{"source-id":1,"transform":"Identity","direction":"ASC","null-order":"NULLS-LAST"}]}]`},
		"an unknown default order": {version3, `"default-sort-order-id":0`, `"default-sort-order-id":5`},
		"an old order on a dropped column": {
			version3, `{"order-id":0,"fields":[]}`, `{"order-id":0,"fields":[]},{"order-id":1,"fields":[{"source-id":7,"transform":"identity","direction":"asc","null-order":"nulls-last"}]}`,
		},
		"an old spec on a dropped column": {
			version3, `{"spec-id":0,"fields":[]}`, `{"spec-id":0,"fields":[]},{"spec-id":1,"fields":[{"source-id":7,"source-ids":[7],"field-id":1000,"name":"p","transform":"day"}]}`,
		},
		"an id that is no UUID":            {version3, `9C12D441-03FE-4693-9A96-A0705DDF69C1`, `table-7`},
		"an empty operation":               {version3, `"operation":"append"`, `"operation":""`},
		"an empty blob type":               {version3, `"type":"t"`, `"type":""`},
		"manifests beside a list":          {version3, `"key-id":"k"`, `"manifests":{}`},
		"a member that looks like another": {version3, `"snapshot-log"`, `"Snapshots":[],"STATISTICS":[],"snapshot-log"`},
		"a row id in version 1":            {version1, `"location"`, `"next-row-id":0,"last-sequence-number":0,"location"`},
		"ids without their lists":          {version1, `"location"`, `"current-schema-id":4,"default-spec-id":4,"default-sort-order-id":4,"location"`},
		"a stale only schema":              {version1, `"schema":`, `"schema":{},"current-schema-id":0,"schemas":[` + schema + `],"y":`},
	} {
		t.Run(name, func(t *testing.T) {
			require.Contains(t, c.in, c.old)
			stored := strings.Replace(c.in, c.old, c.odd, 1)
			plain, _, err := metadatajson.Parse([]byte(c.in))
			require.NoError(t, err)
			odd, _, err := metadatajson.Parse([]byte(stored))
			require.NoError(t, err)
			require.Equal(t, filesOf(plain), filesOf(odd))

			patched, _ := commit(t, stored, table.NewSetPropertiesUpdate(iceberg.Properties{"a": "1"}))
			require.Contains(t, patched, c.odd)
		})
	}
}

func filesOf(m table.Metadata) (files []string) {
	for _, s := range m.Snapshots() {
		files = slices.Concat(files, []string{s.ManifestList}, s.ManifestLocations)
	}
	for file := range m.Statistics() {
		files = append(files, file.StatisticsPath)
	}
	return files
}

func TestTheTextIsReadAsJavaReadsIt(t *testing.T) {
	twice := strings.Replace(version3, `"properties":{}`, `"properties":{"a":"1"},"properties":{"b":"2"}`, 1)
	metadata, schemas, err := metadatajson.Parse([]byte("\uFEFF" + twice + "left over"))
	require.NoError(t, err)
	require.Equal(t, iceberg.Properties{"b": "2"}, metadata.Properties())
	require.Equal(t, "s3://b/t", metadata.Location())
	require.Equal(t, schema, string(schemas[0]))
}

func TestPartitionFieldsWithoutIDsAreNumberedInEachSpec(t *testing.T) {
	const field = `{"name":"id","transform":"identity","source-id":1}`
	specs := `"default-spec-id":1,"last-partition-id":1001,"partition-specs":[{"spec-id":0,"fields":[` + field + `]},` +
		`{"spec-id":1,"fields":[` + field + `,{"name":"price","transform":"identity","source-id":2}]}],"location"`
	metadata, _, err := metadatajson.Parse([]byte(strings.Replace(version1, `"location"`, specs, 1)))
	require.NoError(t, err)
	var ids []int
	for _, spec := range metadata.PartitionSpecs() {
		for _, f := range spec.Fields() {
			ids = append(ids, f.FieldID)
		}
	}
	require.Equal(t, []int{1000, 1000, 1001}, ids)
}

func TestWhatJavaRefusesIsNotMended(t *testing.T) {
	for old, damaged := range map[string]string{
		`"current-snapshot-id":3`:  `"current-snapshot-id":2`,
		`"snapshot-id":1,"x":1`:    `"snapshot-id":9,"x":1`,
		`"last-sequence-number":3`: `"last-sequence-number":2`,
		second:                     second + "," + second,
		firstStats:                 `"s3://b/1.stats"`,
	} {
		_, _, err := metadatajson.Parse([]byte(strings.Replace(version3, old, damaged, 1)))
		require.ErrorIs(t, err, table.ErrInvalidMetadata, damaged)
	}
}
