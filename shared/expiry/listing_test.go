package expiry

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

func TestABriefPlanListsTheSameAndLeavesTheWholeOneAlone(t *testing.T) {
	summary := &table.Summary{Operation: table.OpAppend, Properties: iceberg.Properties{"added-records": "7"}}
	whole := Plan{Snapshots: []table.Snapshot{{SnapshotID: 1, TimestampMs: 5}, {SnapshotID: 2, TimestampMs: 6, Summary: summary}}, Kept: []int64{3}}

	brief := whole.Brief()

	require.Equal(t, whole.List(), brief.List())
	require.Empty(t, brief.Snapshots[1].Summary.Properties)
	require.Equal(t, "7", whole.Snapshots[1].Summary.Properties["added-records"])
}
