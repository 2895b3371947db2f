package merge

import (
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

const secondsInADay = 86_400

// meaning is what an annotation does to the stored bits. Those that leave them
// as they are, such as string or a signed integer, count as none.
type meaning struct {
	kind kind
	// scale is the digits after the point of a decimal, or of a number of seconds.
	scale int32
	// bits is the width of an unsigned integer.
	bits int
}

type kind string

const (
	plainBits kind = ""
	decimal   kind = "decimal"
	date      kind = "date"
	timeOfDay kind = "time"
	timestamp kind = "timestamp"
	unsigned  kind = "unsigned"
	interval  kind = "interval"
)

func (m meaning) String() string {
	switch m.kind {
	case plainBits:
		return ""
	case date, unsigned, interval:
		return fmt.Sprintf(" (%s)", m.kind)
	}
	return fmt.Sprintf(" (%s of scale %d)", m.kind, m.scale)
}

var convertedMeanings = map[deprecated.ConvertedType]meaning{
	deprecated.Date:            {kind: date},
	deprecated.Interval:        {kind: interval},
	deprecated.Uint8:           {kind: unsigned, bits: 8},
	deprecated.Uint16:          {kind: unsigned, bits: 16},
	deprecated.Uint32:          {kind: unsigned, bits: 32},
	deprecated.Uint64:          {kind: unsigned, bits: 64},
	deprecated.TimeMillis:      {kind: timeOfDay, scale: 3},
	deprecated.TimeMicros:      {kind: timeOfDay, scale: 6},
	deprecated.TimestampMillis: {kind: timestamp, scale: 3},
	deprecated.TimestampMicros: {kind: timestamp, scale: 6},
}

func (n *node) meaning() meaning {
	switch logical := n.Logical.Value.(type) {
	case *format.DecimalType:
		return meaning{kind: decimal, scale: logical.Scale}
	case *format.DateType:
		return meaning{kind: date}
	case *format.TimeType:
		return meaning{kind: timeOfDay, scale: scaleOf(logical.Unit)}
	case *format.TimestampType:
		return meaning{kind: timestamp, scale: scaleOf(logical.Unit)}
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth > 0 {
			return meaning{kind: unsigned, bits: int(logical.BitWidth)}
		}
	}
	if n.Converted.V == deprecated.Decimal {
		return meaning{kind: decimal, scale: n.Scale.V}
	}
	return convertedMeanings[n.Converted.V]
}

func scaleOf(unit format.TimeUnit) int32 {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return 3
	case *format.MicroSeconds:
		return 6
	}
	return 9
}

// convertible reports whether every value of in has an equal in out, and returns the conversion's factor.
func convertible(in, out *node) (factor int64, exact bool) {
	from, to := in.t.Physical, out.t.Physical
	was, is := in.meaning(), out.meaning()
	integer := from == format.Int32 || from == format.Int64
	countsDays := from == format.Int96 || was.kind == date && integer
	isTime := is.kind == timestamp || is.kind == timeOfDay
	switch {
	case is.kind == timestamp && countsDays:
		return secondsInADay * int64(math.Pow10(int(is.scale))), true
	case isTime && was.kind == is.kind && was.scale < is.scale:
		return int64(math.Pow10(int(is.scale - was.scale))), integer
	case was.kind == unsigned && is.kind == plainBits: // each value is checked as it is read
		wideEnough := to == from || to == format.Int64
		return 0, integer && wideEnough
	case was != is:
		return 0, false
	case out.t.Decimal:
		return 0, integer || from == format.ByteArray || from == format.FixedLenByteArray
	}
	same := from == to && in.t.Width == out.t.Width
	intToLong := from == format.Int32 && to == format.Int64
	floatToDouble := from == format.Float && to == format.Double
	return 0, same || intToLong || floatToDouble
}
