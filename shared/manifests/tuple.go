package manifests

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"sinter/shared/names"
	"sinter/shared/partition"
)

// partitionField is a field of the partition tuple as a writer declared it.
type partitionField struct {
	// id is -1 if it has none, and key is its name in a decoded tuple.
	id        int
	name, key string
	logical   string
	scale     int
	// fixedSize is 0 unless it is an Avro fixed without a logical type.
	fixedSize int
}

func newPartitionField(key string, written, valueType object) partitionField {
	p := partitionField{id: idOf(written), key: key}
	p.name, _ = written["name"].(string)
	p.logical, _ = valueType["logicalType"].(string)
	scale, _ := valueType["scale"].(float64)
	p.scale = int(scale)
	if size, ok := valueType["size"].(float64); ok && p.logical == "" {
		p.fixedSize = int(size)
	}
	return p
}

// convert gives a decoded value its logical type. Avro's own conversion passes through time.Time, which holds fewer values.
func (p partitionField) convert(value any) any {
	switch v := value.(type) {
	case int32:
		switch p.logical {
		case "date":
			return iceberg.Date(v)
		case "time-millis":
			return iceberg.Time(int64(v) * 1000)
		}
	case int64:
		switch p.logical {
		case "time-micros":
			return iceberg.Time(v)
		case "timestamp-millis", "local-timestamp-millis":
			return iceberg.Timestamp(v * 1000)
		case "timestamp-micros", "local-timestamp-micros":
			return iceberg.Timestamp(v)
		case "timestamp-nanos", "local-timestamp-nanos":
			return iceberg.TimestampNano(v)
		}
	case []byte:
		switch {
		case p.logical == "uuid" && len(v) == len(uuid.Nil):
			return uuid.UUID(v)
		case p.logical == "decimal":
			decimal := iceberg.DecimalLiteral{Scale: p.scale}
			if decimal.UnmarshalBinary(v) == nil {
				return decimal
			}
		}
	}
	return value
}

// tupleFields returns the Avro fields of a spec's partition tuple. Each fixed type gets
// a name of its own, because not every reader follows a reference to an earlier one.
func tupleFields(spec *partition.Spec) []object {
	fields, taken := []object{}, map[string]bool{}
	unique := func(name string, id int) string {
		for taken[name] {
			name = fmt.Sprint(name, "_", id)
		}
		taken[name] = true
		return name
	}
	for _, column := range spec.Columns {
		name := unique(names.AvroSafe(column.Name), column.ID)
		valueType := avroType(column.Type)
		if fixed, ok := valueType.(object); ok && fixed["type"] == "fixed" {
			fixed["name"] = unique(fixed["name"].(string), column.ID)
		}
		f := optionalField(column.ID, name, valueType)
		if name != column.Name {
			f["iceberg-field-name"] = column.Name
		}
		fields = append(fields, f)
	}
	return fields
}

// avroType follows the spec's appendix on Avro.
func avroType(t iceberg.Type) any {
	timestamp := func(unit string, utc bool) object {
		return object{"type": "long", "logicalType": "timestamp-" + unit, "adjust-to-utc": utc}
	}
	switch t := t.(type) {
	case iceberg.BooleanType, iceberg.Int64Type, iceberg.Float32Type, iceberg.Float64Type, iceberg.StringType:
		return t.String()
	case iceberg.DateType:
		return object{"type": "int", "logicalType": "date"}
	case iceberg.TimeType:
		return object{"type": "long", "logicalType": "time-micros"}
	case iceberg.TimestampType:
		return timestamp("micros", false)
	case iceberg.TimestampTzType:
		return timestamp("micros", true)
	case iceberg.TimestampNsType:
		return timestamp("nanos", false)
	case iceberg.TimestampTzNsType:
		return timestamp("nanos", true)
	case iceberg.BinaryType, iceberg.FixedType: // Java misreads an Avro fixed; see framing
		return "bytes"
	case iceberg.UUIDType:
		return object{"type": "fixed", "name": "uuid_fixed", "size": len(uuid.Nil), "logicalType": "uuid"}
	case iceberg.DecimalType:
		return object{
			"type": "fixed", "name": fmt.Sprintf("decimal_%d_%d", t.Precision(), t.Scale()), "size": decimalWidth(t),
			"logicalType": "decimal", "precision": t.Precision(), "scale": t.Scale(),
		}
	}
	return "int" // also for a void field of no known type, which is always null
}

// decimalWidth is the fewest bytes that hold every value of a type, with its sign.
func decimalWidth(t iceberg.DecimalType) int {
	return int(math.Ceil((float64(t.Precision())*math.Log2(10) + 1) / 8))
}

// avroValue returns a value as avroType stores it, without its logical type.
func avroValue(t iceberg.Type, value partition.Value) any {
	if len(value) == 0 {
		return nil
	}
	stored := value.Binary(t)
	switch t := t.(type) {
	case iceberg.BooleanType:
		return stored[0] != 0
	case iceberg.Int32Type, iceberg.DateType:
		return int32(binary.LittleEndian.Uint32(stored))
	case iceberg.Float32Type:
		return math.Float32frombits(binary.LittleEndian.Uint32(stored))
	case iceberg.Float64Type:
		return math.Float64frombits(binary.LittleEndian.Uint64(stored))
	case iceberg.StringType:
		return string(stored)
	case iceberg.BinaryType, iceberg.UUIDType, iceberg.FixedType:
		return stored
	case iceberg.DecimalType:
		return stored[len(stored)-decimalWidth(t):]
	}
	return int64(binary.LittleEndian.Uint64(stored))
}
