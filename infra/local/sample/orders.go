package sample

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// Orders has twelve mixed columns, which take about 46 bytes a row under zstd.
var Orders = iceberg.NewSchema(0,
	iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64, Required: true},
	iceberg.NestedField{ID: 2, Name: "placed", Type: iceberg.PrimitiveTypes.TimestampTz},
	iceberg.NestedField{ID: 3, Name: "region", Type: iceberg.PrimitiveTypes.String},
	iceberg.NestedField{ID: 4, Name: "customer", Type: iceberg.PrimitiveTypes.Int64},
	iceberg.NestedField{ID: 5, Name: "product", Type: iceberg.PrimitiveTypes.String},
	iceberg.NestedField{ID: 6, Name: "quantity", Type: iceberg.PrimitiveTypes.Int32},
	iceberg.NestedField{ID: 7, Name: "price", Type: iceberg.DecimalTypeOf(12, 2)},
	iceberg.NestedField{ID: 8, Name: "weight", Type: iceberg.PrimitiveTypes.Float64},
	iceberg.NestedField{ID: 9, Name: "gift", Type: iceberg.PrimitiveTypes.Bool},
	iceberg.NestedField{ID: 10, Name: "due", Type: iceberg.PrimitiveTypes.Date},
	iceberg.NestedField{ID: 11, Name: "session", Type: iceberg.PrimitiveTypes.String},
	iceberg.NestedField{ID: 12, Name: "note", Type: iceberg.PrimitiveTypes.String},
)

var (
	regions = []string{"africa", "americas", "asia", "europe"}
	words   = []string{"leave", "at", "the", "door", "ring", "twice", "fragile", "call", "before", "noon", "side", "gate", "thanks", "urgent", "café", "no"}
	opening = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

// makeOrders is seeded by first, so the same ids always give the same rows.
func makeOrders(first int64, rows int) arrow.RecordBatch {
	schema, err := table.SchemaToArrowSchema(Orders, nil, true, false)
	if err != nil {
		panic(err) // Orders is fixed
	}
	b, random := array.NewRecordBuilder(memory.DefaultAllocator, schema), rand.New(rand.NewPCG(uint64(first), 1))
	text := func(column int) *array.StringBuilder { return b.Field(column).(*array.StringBuilder) }
	word := func() string { return words[random.IntN(len(words))] }
	for id := first; id < first+int64(rows); id++ {
		placed := opening.Add(time.Duration(id)*time.Second + time.Duration(random.IntN(1e6))*time.Microsecond)
		b.Field(0).(*array.Int64Builder).Append(id)
		b.Field(1).(*array.TimestampBuilder).Append(arrow.Timestamp(placed.UnixMicro()))
		text(2).Append(regions[id%int64(len(regions))])
		b.Field(3).(*array.Int64Builder).Append(random.Int64N(5_000_000))
		text(4).Append(fmt.Sprintf("sku-%05d", random.IntN(2000)))
		b.Field(5).(*array.Int32Builder).Append(1 + random.Int32N(20))
		b.Field(6).(*array.Decimal128Builder).Append(decimal128.FromI64(random.Int64N(1_000_000)))
		b.Field(7).(*array.Float64Builder).Append(random.Float64() * 30)
		b.Field(8).(*array.BooleanBuilder).Append(random.IntN(10) == 0)
		b.Field(9).(*array.Date32Builder).Append(arrow.Date32FromTime(placed.AddDate(0, 0, random.IntN(14))))
		text(10).Append(fmt.Sprintf("%016x%08x", random.Uint64(), random.Uint32()))
		if random.IntN(4) == 0 {
			text(11).AppendNull()
		} else {
			text(11).Append(word() + " " + word() + " " + word() + " " + word())
		}
	}
	return b.NewRecordBatch()
}
