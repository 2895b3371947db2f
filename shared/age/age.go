// Package age reads ages and points in time as people type them.
package age

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sinter/shared/policy"
)

const (
	day     = 24 * time.Hour
	longest = 200 * 365 * day
)

var (
	term  = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([a-z]+)[\s,]*`)
	units = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "d": day, "day": day, "w": 7 * day, "week": 7 * day,
	}
)

// Parse reads an age such as 0s, 90m, 36h, 3d, 1d12h or "3 days".
func Parse(text string) (time.Duration, error) {
	rest := strings.ToLower(policy.Unquote(text))
	if rest == "0" {
		return 0, nil
	}
	var total float64
	for first := true; first || rest != ""; first = false {
		m := term.FindStringSubmatch(rest)
		var unit time.Duration
		if m != nil {
			unit = units[m[2]]
			if len(m[2]) > 2 { // a plural; ms is not one
				unit = units[strings.TrimSuffix(m[2], "s")]
			}
		}
		if unit == 0 {
			return 0, fmt.Errorf("%q is not an age such as 90m, 36h or 3d", text)
		}
		n, _ := strconv.ParseFloat(m[1], 64)
		total += n * float64(unit)
		rest = rest[len(m[0]):]
	}
	if total > float64(longest) {
		return 0, fmt.Errorf("%q is more than 200 years", text)
	}
	return time.Duration(total), nil
}

// Cutoff reads an age before now, or a timestamp. One without an offset is in zone.
func Cutoff(text string, now time.Time, zone *time.Location) (time.Time, error) {
	if age, err := Parse(text); err == nil {
		return now.Add(-age), nil
	}
	// Spark's procedures take TIMESTAMP '...', and it gets pasted.
	stamp := policy.Unquote(strings.TrimPrefix(strings.ToUpper(policy.Unquote(text)), "TIMESTAMP"))
	stamp = strings.Replace(strings.Replace(stamp, " UTC", "Z", 1), "T", " ", 1)
	for _, clock := range []string{"", " 15:04", " 15:04:05"} {
		for _, offset := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07"} {
			if t, err := time.ParseInLocation(time.DateOnly+clock+offset, stamp, zone); err == nil && t.Year() > 1 {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is neither an age such as 36h or 3d, nor a time such as 2026-01-15 or 2026-01-15T09:30:00Z", text)
}
