package partition

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// Value is a primitive value whose bytes sort as the value does, and stay the
// same when its column is promoted to a wider type. Empty means null.
type Value []byte

const (
	signBit = 1 << 63
	// javaNaN is how Java writes a NaN. It hashes any other bits as another value.
	javaNaN = 0x7ff8000000000000
)

// NaN stands for every NaN, and sorts above all numbers.
var NaN = word(math.MaxUint64)

var negativeZero, positiveZero = float(math.Copysign(0, -1)), float(0)

// ValueOf converts a partition value or a literal of iceberg-go.
func ValueOf(v any) (Value, error) {
	switch v := v.(type) {
	case nil:
		return nil, nil
	case iceberg.Literal:
		return ValueOf(v.Any())
	case bool:
		if v {
			return integer(1), nil
		}
		return integer(0), nil
	case int:
		return integer(int64(v)), nil
	case int32:
		return integer(int64(v)), nil
	case int64:
		return integer(v), nil
	case iceberg.Date:
		return integer(int64(v)), nil
	case iceberg.Time:
		return integer(int64(v)), nil
	case iceberg.Timestamp:
		return integer(int64(v)), nil
	case iceberg.TimestampNano:
		return integer(int64(v)), nil
	case float32:
		return float(float64(v)), nil
	case float64:
		return float(v), nil
	case iceberg.Decimal:
		return binary.BigEndian.AppendUint64(integer(v.Val.HighBits()), v.Val.LowBits()), nil
	case string:
		return append(Value{1}, v...), nil
	case []byte:
		return append(Value{1}, v...), nil
	case uuid.UUID:
		return append(Value{1}, v[:]...), nil
	case [16]byte:
		return append(Value{1}, v[:]...), nil
	}
	return nil, fmt.Errorf("a partition value of type %T is not understood", v)
}

// Bound converts a bound from a manifest. It returns nil for one that is absent or unreadable.
func Bound(t iceberg.Type, stored []byte) Value {
	if stored == nil {
		return nil
	}
	if len(stored) == 4 { // written before a promotion
		switch t.(type) {
		case iceberg.Int64Type:
			t = iceberg.Int32Type{}
		case iceberg.Float64Type:
			t = iceberg.Float32Type{}
		case iceberg.TimestampType, iceberg.TimestampNsType:
			return nil
		}
	}
	literal, err := iceberg.LiteralFromBytes(t, stored)
	if err != nil {
		return nil
	}
	if value, err := ValueOf(literal); err == nil && !bytes.Equal(value, NaN) {
		return value
	}
	return nil
}

// Binary returns the value in Iceberg's binary form for a type, or nil for null.
func (v Value) Binary(t iceberg.Type) []byte {
	if len(v) == 0 {
		return nil
	}
	switch t.(type) {
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType:
		return v[1:]
	case iceberg.DecimalType:
		return append([]byte{v[1] ^ 0x80}, v[2:]...)
	}
	le, bits := binary.LittleEndian, binary.BigEndian.Uint64(v[1:])^signBit
	floatBits := bits
	switch {
	case bytes.Equal(v, NaN):
		floatBits = javaNaN
	case bits&signBit != 0:
		floatBits = ^(bits ^ signBit)
	}
	switch t.(type) {
	case iceberg.BooleanType:
		return []byte{byte(bits)}
	case iceberg.Int32Type, iceberg.DateType:
		return le.AppendUint32(nil, uint32(bits))
	case iceberg.Float32Type:
		return le.AppendUint32(nil, math.Float32bits(float32(math.Float64frombits(floatBits))))
	case iceberg.Float64Type:
		bits = floatBits
	}
	return le.AppendUint64(nil, bits)
}

func word(w uint64) Value   { return binary.BigEndian.AppendUint64(Value{1}, w) }
func integer(n int64) Value { return word(uint64(n) ^ signBit) }

func float(f float64) Value {
	switch bits := math.Float64bits(f); {
	case math.IsNaN(f):
		return NaN
	case bits&signBit != 0:
		return word(^bits)
	default:
		return word(bits | signBit)
	}
}
