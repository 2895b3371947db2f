package lifecycle

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/apache/iceberg-go"

	"sinter/shared/job"
	"sinter/shared/partition"
)

// doubtfulSeconds around 1970 hold every time up to the year 9999, if it was recorded a thousand times too small.
const doubtfulSeconds = 10 * 365 * secondsInADay

// Verdict is what metadata proves of a file's rows.
type Verdict int

// A mixed file has to be read.
const (
	Mixed Verdict = iota
	AllExpired
	NoneExpired
)

// Judge looks at a file's partition, and then at its metrics. t is the column's type.
// It also counts the rows of a file that stays which are known to have no time.
func (r Rule) Judge(t iceberg.Type, spec *partition.Spec, in partition.Partition, file iceberg.DataFile) (Verdict, job.Aged) {
	for i, field := range spec.Fields() {
		if field.SourceID() != r.Field {
			continue
		}
		if _, identity := field.Transform.(iceberg.IdentityTransform); identity {
			if value := in.Values[i].Binary(t); !r.isDoubtful(value) {
				return r.judgeAll(value, file.Count())
			}
		}
		first, next, known := r.period(field.Transform, in.Values[i])
		switch {
		case known && next <= r.Below && !r.nearEpoch(first):
			return AllExpired, job.Aged{}
		case known && first >= r.Below:
			return NoneExpired, job.Aged{}
		}
	}
	return r.judgeMetrics(t, file)
}

// judgeMetrics looks at the column's count of nulls and its bounds.
func (r Rule) judgeMetrics(t iceberg.Type, file iceberg.DataFile) (Verdict, job.Aged) {
	nulls, counted := file.NullValueCounts()[r.Field]
	low, high := r.bounds(t, file)
	if counted && nulls == file.Count() && low == nil { // the count of rows may be wrong
		return r.judgeAll(nil, nulls)
	}
	if low == nil || high == nil || bytes.Compare(low, high) > 0 || r.isDoubtful(high.Binary(t)) {
		return Mixed, job.Aged{}
	}
	if r.Of(low.Binary(t)) == Current && r.Of(high.Binary(t)) == Current {
		return NoneExpired, job.Aged{Null: nulls}
	}
	noNulls := counted && nulls == 0
	// Between two strings or integers that parse there are others that do not.
	allParse := r.Layout == "" || bytes.Equal(low, high)
	if noNulls && allParse && r.Of(high.Binary(t)) == Expired {
		return AllExpired, job.Aged{}
	}
	return Mixed, job.Aged{}
}

func (r Rule) bounds(t iceberg.Type, file iceberg.DataFile) (low, high partition.Value) {
	return partition.Bound(t, file.LowerBoundValues()[r.Field]), partition.Bound(t, file.UpperBoundValues()[r.Field])
}

// isDoubtful reports whether a value from metadata is a timestamp that may have been recorded in the wrong unit.
func (r Rule) isDoubtful(value []byte) bool {
	return value != nil && r.PerSecond > 0 && r.nearEpoch(integer(value))
}

// nearEpoch reports whether a time is near 1970. Importers record milliseconds and days as if they were the
// column's units, which puts any time there.
func (r Rule) nearEpoch(at int64) bool {
	return at > -doubtfulSeconds*r.PerSecond && at < doubtfulSeconds*r.PerSecond
}

// judgeAll judges rows that all have one value.
func (r Rule) judgeAll(value []byte, rows int64) (Verdict, job.Aged) {
	switch r.Of(value) {
	case Expired:
		return AllExpired, job.Aged{}
	case Null:
		return NoneExpired, job.Aged{Null: rows}
	case Unparseable:
		return NoneExpired, job.Aged{Unparseable: rows}
	}
	return NoneExpired, job.Aged{}
}

// period returns, in the column's units, the start of a time partition and of the next.
func (r Rule) period(transform iceberg.Transform, value partition.Value) (first, next int64, known bool) {
	if len(value) == 0 || r.Layout != "" {
		return 0, 0, false
	}
	var years, months, days, hours int
	switch transform.(type) {
	case iceberg.YearTransform:
		years = 1
	case iceberg.MonthTransform:
		months = 1
	case iceberg.DayTransform:
		days = 1
	case iceberg.HourTransform:
		hours = 1
	default:
		return 0, 0, false
	}
	n := int(int32(binary.LittleEndian.Uint32(value.Binary(iceberg.Int32Type{}))))
	start := func(n int) time.Time {
		return time.Date(1970+n*years, time.Month(1+n*months), 1+n*days, n*hours, 0, 0, 0, time.UTC)
	}
	from, to := start(n).Unix(), start(n+1).Unix()
	if r.PerSecond == 0 {
		return from / secondsInADay, to / secondsInADay, true
	}
	limit := math.MaxInt64 / r.PerSecond
	return from * r.PerSecond, to * r.PerSecond, from > -limit && to < limit
}
