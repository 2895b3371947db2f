package partition

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// conform returns a partition value in the Go type of its column, and reports whether it is one of that type.
// A manifest holds the type from before a promotion, and writers differ in the logical types that they declare.
func conform(t iceberg.Type, value any) (_ any, fits bool) {
	if literal, ok := value.(iceberg.Literal); ok {
		value = literal.Any()
	}
	if _, unknown := t.(iceberg.UnknownType); unknown || value == nil {
		return value, true
	}
	var conformed any
	switch v := value.(type) {
	case bool:
		return v, t.Equals(iceberg.BooleanType{})
	case float32:
		conformed, fits = conformFloat(t, float64(v))
	case float64:
		conformed, fits = conformFloat(t, v)
	case string:
		conformed, fits = conformString(t, v)
	case []byte:
		conformed, fits = conformBytes(t, v)
	case uuid.UUID:
		conformed, fits = conformBytes(t, v[:])
	case [16]byte:
		conformed, fits = conformBytes(t, v[:])
	case iceberg.Decimal:
		conformed, fits = conformDecimal(t, new(big.Rat).SetFrac(v.Val.BigInt(), tenTo(v.Scale)))
	case *big.Rat:
		conformed, fits = conformDecimal(t, v)
	case iceberg.Date: // days are not the unit of any other type
		if t.Equals(iceberg.DateType{}) || t.Equals(iceberg.Int32Type{}) {
			conformed, fits = conformInteger(t, int64(v))
		}
	case int:
		conformed, fits = conformInteger(t, int64(v))
	case int32:
		conformed, fits = conformInteger(t, int64(v))
	case int64:
		conformed, fits = conformInteger(t, v)
	case iceberg.Time:
		conformed, fits = conformInteger(t, int64(v))
	case iceberg.Timestamp:
		conformed, fits = conformInteger(t, int64(v))
	case iceberg.TimestampNano:
		conformed, fits = conformInteger(t, int64(v))
	}
	if !fits {
		return value, false
	}
	return conformed, true
}

func conformInteger(t iceberg.Type, n int64) (any, bool) {
	switch t.(type) {
	case iceberg.Int32Type:
		return int32(n), n == int64(int32(n))
	case iceberg.DateType:
		return iceberg.Date(n), n == int64(int32(n))
	case iceberg.Int64Type:
		return n, true
	case iceberg.TimeType:
		return iceberg.Time(n), true
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.Timestamp(n), true
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return iceberg.TimestampNano(n), true
	}
	return nil, false
}

func conformFloat(t iceberg.Type, f float64) (any, bool) {
	if t.Equals(iceberg.Float32Type{}) {
		return float32(f), float64(float32(f)) == f || math.IsNaN(f)
	}
	return f, t.Equals(iceberg.Float64Type{})
}

func conformString(t iceberg.Type, text string) (any, bool) {
	switch t.(type) {
	case iceberg.UUIDType:
		id, err := uuid.Parse(text)
		return id, err == nil
	case iceberg.DecimalType:
		return nil, false
	}
	return conformBytes(t, []byte(text))
}

func conformBytes(t iceberg.Type, b []byte) (any, bool) {
	switch t := t.(type) {
	case iceberg.StringType:
		return string(b), true
	case iceberg.BinaryType:
		return b, true
	case iceberg.FixedType:
		return b, len(b) == t.Len()
	case iceberg.UUIDType:
		id, err := uuid.FromBytes(b)
		return id, err == nil
	case iceberg.DecimalType:
		literal, err := iceberg.LiteralFromBytes(t, b)
		return literal, err == nil
	}
	return nil, false
}

func conformDecimal(t iceberg.Type, value *big.Rat) (any, bool) {
	decimal, isDecimal := t.(iceberg.DecimalType)
	if !isDecimal {
		return nil, false
	}
	unscaled := new(big.Rat).Mul(value, new(big.Rat).SetInt(tenTo(decimal.Scale())))
	if !unscaled.IsInt() || unscaled.Num().BitLen() > 127 {
		return nil, false
	}
	return iceberg.DecimalLiteral{Val: decimal128.FromBigInt(unscaled.Num()), Scale: decimal.Scale()}, true
}

func tenTo(power int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(power)), nil)
}
