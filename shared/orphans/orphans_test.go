package orphans

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/catalog"
	"sinter/shared/layout"
	"sinter/shared/objects"
)

var own = layout.Prefixes{"s3://b/_t/data/", "s3://b/_t/metadata/"}

func TestAPartitionFolderMayLookHiddenAndAFileWithoutADateIsKept(t *testing.T) {
	spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "_day", Transform: iceberg.IdentityTransform{}})
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "_day", Type: iceberg.PrimitiveTypes.String})
	m, err := table.NewMetadata(schema, &spec, table.UnsortedSortOrder, "s3://b/_t", nil)
	require.NoError(t, err)
	rules, old := NewRules(&catalog.Table{Metadata: m}, own, time.Now()), time.Now().Add(-time.Hour)

	require.True(t, rules.Candidate(objects.Object{Location: own[0] + "_day=1/f.parquet", Modified: old}))
	require.False(t, rules.Candidate(objects.Object{Location: own[0] + "_days/f.parquet", Modified: old}))
	require.False(t, rules.Candidate(objects.Object{Location: own[0] + "f.parquet"}))
}

func TestShardsCoverEveryLocationOnceAndEvenly(t *testing.T) {
	var all []string
	for i := range 100 {
		all = append(all, fmt.Sprintf("s3://b/_t/data/%02d", i))
	}
	shards := Shards(own, strings.Fields(strings.ReplaceAll(strings.Join(all, " "), "s3:", "s3a:")), 3*filesPerShard)
	require.Len(t, shards, 5)
	sizes := make([]int, len(shards))
	for _, location := range append(all, own[0]+"!", own[0]+"é", own[1]+"m") {
		for i, s := range shards {
			if strings.HasPrefix(location, s.Prefix) && location > s.After && (s.Until == "" || location <= s.Until) {
				sizes[i]++
			}
		}
	}
	require.Equal(t, []int{27, 25, 25, 25, 1}, sizes)
	require.Len(t, Shards(own, nil, 0), 2)
}
