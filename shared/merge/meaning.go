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
}

type kind string

const (
	plainBits kind = ""
	decimal   kind = "decimal"
	date      kind = "date"
	timeOfDay kind = "time"
	timestamp kind = "timestamp"
	unsigned  kind = "unsigned"
)

func (m meaning) String() string {
	switch m.kind {
	case plainBits:
		return ""
	case date, unsigned:
		return fmt.Sprintf(" (%s)", m.kind)
	}
	return fmt.Sprintf(" (%s of scale %d)", m.kind, m.scale)
}

var convertedMeanings = map[deprecated.ConvertedType]meaning{
	deprecated.Date: {kind: date}, deprecated.Uint32: {kind: unsigned}, deprecated.Uint64: {kind: unsigned}, deprecated.Interval: {kind: unsigned},
	deprecated.TimeMillis: {timeOfDay, 3}, deprecated.TimeMicros: {timeOfDay, 6},
	deprecated.TimestampMillis: {timestamp, 3}, deprecated.TimestampMicros: {timestamp, 6},
}

func (n *node) meaning() meaning {
	switch logical := n.Logical.Value.(type) {
	case *format.DecimalType:
		return meaning{decimal, logical.Scale}
	case *format.DateType:
		return meaning{kind: date}
	case *format.TimeType:
		return meaning{timeOfDay, scaleOf(logical.Unit)}
	case *format.TimestampType:
		return meaning{timestamp, scaleOf(logical.Unit)}
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth >= 32 {
			return meaning{kind: unsigned}
		}
	}
	if n.Converted.V == deprecated.Decimal {
		return meaning{decimal, n.Scale.V}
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
	from, to, was, is := in.t.Physical, out.t.Physical, in.meaning(), out.meaning()
	integer := from == format.Int32 || from == format.Int64
	switch {
	case is.kind == timestamp && (from == format.Int96 || was.kind == date && integer):
		return secondsInADay * int64(math.Pow10(int(is.scale))), true
	case (is.kind == timestamp || is.kind == timeOfDay) && was.kind == is.kind && was.scale < is.scale:
		return int64(math.Pow10(int(is.scale - was.scale))), integer
	case was != is:
		return 0, false
	case out.t.Decimal:
		return 0, integer || from == format.ByteArray || from == format.FixedLenByteArray
	}
	return 0, from == to && in.t.Width == out.t.Width ||
		from == format.Int32 && to == format.Int64 || from == format.Float && to == format.Double
}
