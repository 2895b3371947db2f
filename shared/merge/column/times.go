package column

import (
	"encoding/binary"
	"fmt"
	"math"
)

const (
	// Int96Width is the bytes of a legacy timestamp: nanoseconds of the day, then the Julian day.
	Int96Width   = 12
	julianEpoch  = 2_440_588
	nanosInADay  = 86_400_000_000_000
	int96DayFrom = 8
)

var errTimeRange = fmt.Errorf("it holds a time outside the range of the table's column, so %w", ErrAmbiguous)

// rescale multiplies times by Factor. For INT96, Factor is the output's units
// in a day: going through nanoseconds would overflow beyond the year 2262.
func (c Conversion) rescale(dst []byte, from Values) error {
	le := binary.LittleEndian
	for i := range from.Len(c.From.Width) {
		var whole, part int64
		switch src := from.At(c.From.Width, i); c.From.Width {
		case 4:
			whole = int64(int32(le.Uint32(src)))
		case Int96Width:
			whole = int64(int32(le.Uint32(src[int96DayFrom:]))) - julianEpoch
			part = int64(le.Uint64(src)) / (nanosInADay / c.Factor)
		default:
			whole = int64(le.Uint64(src))
		}
		scaled := whole * c.Factor
		limit := math.MaxInt64 / c.Factor
		sumOverflows := (scaled+part < scaled) != (part < 0)
		if whole > limit || whole < -limit || sumOverflows {
			return errTimeRange
		}
		le.PutUint64(dst[8*i:], uint64(scaled+part))
	}
	return nil
}
