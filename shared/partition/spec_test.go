package partition

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
)

// evolved is a table whose column 2 had each of some types in turn. A nil type drops it.
type evolved struct {
	transform iceberg.Transform
	types     []iceberg.Type
}

func (e evolved) PartitionSpecs() []iceberg.PartitionSpec {
	return []iceberg.PartitionSpec{iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "p", Transform: e.transform})}
}

func (e evolved) CurrentSchema() *iceberg.Schema { return e.Schemas()[len(e.types)-1] }

func (e evolved) Schemas() (all []*iceberg.Schema) {
	for id, t := range e.types {
		fields := []iceberg.NestedField{{ID: 1, Name: "id", Type: iceberg.Int64Type{}}}
		if t != nil {
			fields = append(fields, iceberg.NestedField{ID: 2, Name: "c", Type: t})
		}
		all = append(all, iceberg.NewSchema(id, fields...))
	}
	return all
}

func TestASpecIsUnwritableOnceJavaCannotMatchItsPromotedValues(t *testing.T) {
	types := iceberg.PrimitiveTypes
	identity := iceberg.IdentityTransform{}
	for name, c := range map[string]struct {
		evolved
		unwritable bool
	}{
		"promoted":                   {evolved{identity, []iceberg.Type{types.Int32, types.Int64}}, false},
		"dropped":                    {evolved{identity, []iceberg.Type{types.Int32, nil}}, false},
		"int promoted and dropped":   {evolved{identity, []iceberg.Type{types.Int32, types.Int64, nil}}, true},
		"float promoted and dropped": {evolved{identity, []iceberg.Type{types.Float32, types.Float64, nil}}, true},
		"truncated":                  {evolved{iceberg.TruncateTransform{Width: 10}, []iceberg.Type{types.Int32, types.Int64, nil}}, true},
		"a bucket keeps its type":    {evolved{iceberg.BucketTransform{NumBuckets: 4}, []iceberg.Type{types.Int32, types.Int64, nil}}, false},
		"so does a decimal":          {evolved{identity, []iceberg.Type{iceberg.DecimalTypeOf(4, 2), iceberg.DecimalTypeOf(9, 2), nil}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.unwritable, SpecsOf(c.evolved)[0].Unwritable() != "")
		})
	}
}
