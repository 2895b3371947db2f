package merge

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"sinter/shared/merge/column"
)

// Metrics are the statistics of a file that go in its manifest entry, by field id.
type Metrics struct {
	ColumnSizes map[int]int64  `json:"column_sizes"`
	ValueCounts map[int]int64  `json:"value_counts"`
	NullCounts  map[int]int64  `json:"null_counts"`
	NaNCounts   map[int]int64  `json:"nan_counts"`
	LowerBounds map[int][]byte `json:"lower_bounds"`
	UpperBounds map[int][]byte `json:"upper_bounds"`
}

// metricsMode is the length of the bounds to keep, or one of the modes without bounds.
type metricsMode int

const (
	metricsNone    metricsMode = -1
	metricsCounts  metricsMode = 0
	metricsDefault metricsMode = 16
	metricsFull    metricsMode = math.MaxInt32
)

func parseMetricsMode(text string) (metricsMode, error) {
	text = strings.ToLower(text)
	switch text {
	case "none":
		return metricsNone, nil
	case "counts":
		return metricsCounts, nil
	case "full":
		return metricsFull, nil
	}
	length, opens := strings.CutPrefix(text, "truncate(")
	if n, err := strconv.Atoi(strings.TrimSuffix(length, ")")); opens && err == nil && n > 0 {
		return metricsMode(n), nil
	}
	return metricsNone, errors.New("use none, counts, truncate(N) or full")
}

// metricsMode picks the mode of the leaf column at this position, as Iceberg's Java writers do.
func (p *properties) metricsMode(name string, position int, sorted bool) metricsMode {
	mode := metricsDefault
	if position >= parseProperty(p, "write.metadata.metrics.max-inferred-column-defaults", 100, strconv.Atoi) {
		mode = metricsNone
	}
	mode = parseProperty(p, "write.metadata.metrics.default", mode, parseMetricsMode)
	if sorted && mode <= metricsCounts {
		mode = metricsDefault
	}
	return parseProperty(p, "write.metadata.metrics.column."+name, mode, parseMetricsMode)
}

// newMetrics turns the totals of each leaf column into a file's metrics.
func newMetrics(s *settings, stats []column.Stats, sizes []int64) Metrics {
	m := Metrics{
		ColumnSizes: map[int]int64{},
		ValueCounts: map[int]int64{},
		NullCounts:  map[int]int64{},
		NaNCounts:   map[int]int64{},
		LowerBounds: map[int][]byte{},
		UpperBounds: map[int][]byte{},
	}
	for i, leaf := range s.schema.leaves {
		id := leaf.id()
		mode := s.metrics[i]
		if mode == metricsNone {
			continue
		}
		m.ColumnSizes[id] = sizes[i]
		if leaf.t.MaxRep > 0 { // no filter reaches into a list or map
			continue
		}
		m.ValueCounts[id] = stats[i].Entries
		m.NullCounts[id] = stats[i].Nulls
		if leaf.t.IsFloat() {
			m.NaNCounts[id] = stats[i].NaNs
		}
		if mode > metricsCounts && stats[i].HasPortableBounds(leaf.t) {
			m.addBounds(id, leaf.t, stats[i], int(mode))
		}
	}
	return m
}

func (m Metrics) addBounds(id int, t column.Type, stats column.Stats, length int) {
	low, high := stats.Min, stats.Max
	hasHigh := true
	switch {
	case t.Decimal:
		low, high = string(t.DecimalBytes(nil, []byte(low))), string(t.DecimalBytes(nil, []byte(high)))
	case t.Width == 0:
		low = column.ShortenLower(low, t.Text, length)
		high, hasHigh = column.ShortenUpper(high, t.Text, length)
	}
	// Readers fail on a string bound that is not UTF-8.
	readable := func(bound string) bool { return !t.Text || utf8.ValidString(bound) }
	if readable(low) {
		m.LowerBounds[id] = []byte(low)
	}
	if hasHigh && readable(high) {
		m.UpperBounds[id] = []byte(high)
	}
}
