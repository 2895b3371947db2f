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
	seconds := cutoff.Unix() + int64(offset) // on the zone's clock, for the types that have no zone
	r := Rule{Cutoff: cutoff, Field: field.ID}
	switch field.Type.(type) {
	case iceberg.DateType:
		r.Below = seconds / secondsInADay
		if seconds%secondsInADay < 0 { // round down before 1970 too
			r.Below--
		}
		return r, nil
	case iceberg.TimestampType:
		r.PerSecond = 1e6
	case iceberg.TimestampNsType:
		r.PerSecond = 1e9
	case iceberg.TimestampTzType:
		r.PerSecond = 1e6
		seconds = cutoff.Unix()
	case iceberg.TimestampTzNsType:
		r.PerSecond = 1e9
		seconds = cutoff.Unix()
	case iceberg.StringType, iceberg.Int32Type, iceberg.Int64Type:
		r.Text = field.Type.Equals(iceberg.StringType{})
		r.Layout = layouts[l.Format]
		r.Period = cutoff.Format(r.Layout)
		dashesInInteger := !r.Text && l.Format == "yyyy-MM-dd"
		if r.Layout == "" || dashesInInteger {
			return r, fmt.Errorf("column %s has the type %s, so set %s to yyyyMMdd, yyyyMMddHH, yyyyMM or, for a string, yyyy-MM-dd",
				field.Name, field.Type, policy.LifecycleFormat)
		}
		return r, nil
	default:
		return r, fmt.Errorf("column %s has the type %s; set %s to a date, timestamp, string or integer column",
			field.Name, field.Type, policy.LifecycleField)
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
	if !r.parses(text) {
		return Unparseable
	}
	if text < r.Period {
		return Expired
	}
	return Current
}

// parses reports whether text is a time in exactly the rule's layout.
func (r Rule) parses(text string) bool {
	if len(text) != len(r.Layout) || text[0] == '0' {
		return false
	}
	if r.Layout == layouts["yyyyMMddHH"] && text < "1970" { // some epoch seconds would pass for such an hour
		return false
	}
	_, err := time.Parse(r.Layout, text)
	return err == nil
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
