package manifests_test

import (
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/manifests"
	"sinter/shared/partition"
)

func TestNearlyFullManifestsDoNotCrowdOutTheSmallOnes(t *testing.T) {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	m, err := table.NewMetadata(schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, "s3://lake/t", nil)
	require.NoError(t, err)
	var list []iceberg.ManifestFile
	add := func(count int, size int64, files int32) {
		for range count {
			list = append(list, iceberg.NewManifestFile(2, fmt.Sprint("m", len(list)), size, 0, 1).ExistingFiles(files).Build())
		}
	}
	add(6, 7800<<10, 100_000)
	add(5000, 8<<10, 1)
	plan := manifests.PlanRewrite(m, partition.NewSpecs(m.PartitionSpecs(), schema), list)
	require.Greater(t, plan.Count-plan.Expected, 4900)
}
