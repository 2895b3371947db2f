package filter

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go"
)

// Parsing accepts a fraction of a second after any of these.
var timestampLayouts = []string{
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 UTC",
	time.DateTime, "2006-01-02 15:04", time.DateOnly,
}

// decimalPattern keeps from Arrow's parser an infinity, on which it panics, and an exponent that would fill memory.
var decimalPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?(?:\d{1,80}\.?\d{0,80}|\.\d{1,80})(?:[eE][-+]?\d{1,2})?$`)
})

// parseLiteral reads text as a value of the column's type. A timestamp without a zone is in UTC.
func parseLiteral(t iceberg.Type, text string) (iceberg.Literal, error) {
	switch t.(type) {
	case iceberg.TimestampType, iceberg.TimestampTzType:
		if len(text) > len(time.DateOnly) && text[len(time.DateOnly)] == 'T' {
			text = strings.Replace(text, "T", " ", 1)
		}
		for _, layout := range timestampLayouts {
			if at, err := time.Parse(layout, text); err == nil {
				return iceberg.TimestampLiteral(at.UnixMicro()), nil
			}
		}
		return nil, errors.New("not a timestamp")
	case iceberg.DecimalType:
		if !decimalPattern().MatchString(text) {
			return nil, errors.New("not a decimal")
		}
	case iceberg.Int32Type:
		n, err := strconv.ParseInt(text, 10, 32)
		return iceberg.Int32Literal(n), err
	}
	return iceberg.StringLiteral(text).To(t)
}
