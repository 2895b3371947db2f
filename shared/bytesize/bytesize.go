// Package bytesize reads and prints sizes. Every unit is a power of two, as in Spark.
package bytesize

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

const largest = 1 << 50

var pattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*(?:([kmgt])(?:i|b|ib)?|b|bytes)?$`)

// Parse reads 134217728, 128MB, 128 MiB, 128m or 0.5g.
func Parse(text string) (int64, error) {
	m := pattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	partOfAByte := m != nil && m[2] == "" && strings.Contains(m[1], ".")
	if m == nil || partOfAByte {
		return 0, errors.New("use a size such as 134217728 or 128MB")
	}
	n, _ := strconv.ParseFloat(m[1], 64)
	if m[2] != "" {
		n *= float64(int64(1) << (10 * (strings.Index("kmgt", m[2]) + 1)))
	}
	if n > largest {
		return 0, errors.New("use at most 1024TB")
	}
	return int64(n), nil
}

// Format prints a size for people.
func Format(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
