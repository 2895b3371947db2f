// Package lifecycle decides which rows are past their age. It does no I/O.
package lifecycle

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"

	"sinter/shared/names"
	"sinter/shared/policy"
)

const secondsInADay = 86_400

var layouts = map[string]string{"yyyy-MM-dd": "2006-01-02", "yyyyMMdd": "20060102", "yyyyMMddHH": "2006010215", "yyyyMM": "200601"}

// Rule is a cutoff, bound to a column.
type Rule struct {
	Cutoff time.Time `json:"cutoff"`
	Field  int       `json:"field"`
	// PerSecond is a timestamp's units, and 0 for a date. Those below Below have expired.
	PerSecond int64 `json:"per_second,omitempty"`
	Below     int64 `json:"below,omitempty"`
	// Layout is set for a string or an integer. Those that parse and come before Period, the cutoff's own, have expired.
	Layout string `json:"layout,omitempty"`
	Period string `json:"period,omitempty"`
	Text   bool   `json:"text,omitempty"`
}

// NewRule fixes the cutoff. It fails for a column that does not hold times in the policy's format.
func NewRule(l policy.Lifecycle, schema *iceberg.Schema, now time.Time) (Rule, error) {
	field, err := names.Column(schema, l.Field)
	if err != nil {
		return Rule{}, fmt.Errorf("invalid %s: %w", policy.LifecycleField, err)
	}
	cutoff := now.In(l.Zone).AddDate(0, 0, -l.Days).Truncate(time.Second)
	_, offset := cutoff.Zone()
	r, seconds := Rule{Cutoff: cutoff, Field: field.ID}, cutoff.Unix()+int64(offset)
	switch field.Type.(type) {
	case iceberg.DateType:
		r.Below = seconds/secondsInADay - min(max(-(seconds%secondsInADay), 0), 1)
		return r, nil
	case iceberg.TimestampType:
		r.PerSecond = 1e6
	case iceberg.TimestampNsType:
		r.PerSecond = 1e9
	case iceberg.TimestampTzType:
		r.PerSecond, seconds = 1e6, cutoff.Unix()
	case iceberg.TimestampTzNsType:
		r.PerSecond, seconds = 1e9, cutoff.Unix()
	case iceberg.StringType, iceberg.Int32Type, iceberg.Int64Type:
		r.Text, r.Layout = field.Type.Equals(iceberg.StringType{}), layouts[l.Format]
		r.Period = cutoff.Format(r.Layout)
		if r.Layout == "" || !r.Text && l.Format == "yyyy-MM-dd" {
			return r, fmt.Errorf("column %s has the type %s, so set %s to yyyyMMdd, yyyyMMddHH, yyyyMM or, for a string, yyyy-MM-dd", field.Name, field.Type, policy.LifecycleFormat)
		}
		return r, nil
	default:
		return r, fmt.Errorf("column %s has the type %s; set %s to a date, timestamp, string or integer column", field.Name, field.Type, policy.LifecycleField)
	}
	// An age of centuries must not wrap around.
	r.Below = max(seconds, math.MinInt64/r.PerSecond) * r.PerSecond
	return r, nil
}

// State is what a value means for its row.
type State int

// Only an expired row goes.
const (
	Current State = iota
	Expired
	Null
	Unparseable
)

// Of judges a value in Iceberg's binary form. Nil is null.
func (r Rule) Of(value []byte) State {
	switch {
	case value == nil:
		return Null
	case r.Layout == "" && integer(value) < r.Below:
		return Expired
	case r.Layout == "":
		return Current
	}
	text := r.spell(value)
	if _, err := time.Parse(r.Layout, text); err != nil || len(text) != len(r.Layout) || text[0] == '0' || r.Layout == layouts["yyyyMMddHH"] && text < "1970" { // as some epoch seconds would
		return Unparseable
	}
	if text < r.Period {
		return Expired
	}
	return Current
}

func (r Rule) spell(value []byte) string {
	if r.Text {
		return string(value)
	}
	return strconv.FormatInt(integer(value), 10)
}

func integer(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value)))
	}
	return int64(binary.LittleEndian.Uint64(value))
}
