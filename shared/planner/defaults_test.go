package planner

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/catalog"
	"sinter/shared/merge"
)

func TestAPlanHasTheExactDefaultsOfCurrentAndDroppedColumns(t *testing.T) {
	const (
		older   = `{"type":"struct","schema-id":0,"fields":[{"id":1,"name":"key","type":"long","required":false,"initial-default":9007199254740993}]}`
		current = `{"type":"struct","schema-id":1,"fields":[{"id":2,"name":"x","type":"double","required":false,"initial-default":-0.0}]}`
	)
	m, err := table.ParseMetadataString(fmt.Sprintf(`{"format-version":3,"table-uuid":"00000000-0000-4000-8000-000000000001","location":"/t",
		"last-sequence-number":0,"last-updated-ms":1,"last-column-id":2,"next-row-id":0,"schemas":[%s,%s],"current-schema-id":1,
		"partition-specs":[{"spec-id":0,"fields":[]}],"default-spec-id":0,"last-partition-id":999,
		"sort-orders":[{"order-id":0,"fields":[]}],"default-sort-order-id":0}`, older, current))
	require.NoError(t, err)
	loaded := &catalog.Table{Metadata: m, Stored: &catalog.Stored{Schemas: map[int]json.RawMessage{0: []byte(older), 1: []byte(current)}}}
	plan := merge.Table{Schema: m.CurrentSchema()}

	require.NoError(t, addDefaults(&plan, loaded))

	require.Equal(t, map[int]json.RawMessage{1: []byte("9007199254740993"), 2: []byte("-0.0")}, plan.Defaults)
	require.Equal(t, current, string(plan.SchemaJSON))
}
