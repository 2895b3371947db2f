package console

import (
	"fmt"
	"strings"
	"time"

	"sinter/shared/bytesize"
	"sinter/shared/checkup"
	"sinter/shared/ledger"
)

// The drawing area of a chart, in the units of its SVG.
const chartWidth, chartHeight = 300.0, 80.0

// chart is one count over time, as steps.
type chart struct {
	Title, Line, Area string
	Last, Peak        int64
	From              time.Time
}

// charts draws from the first sample on, so that a young history fills the width.
func charts(samples []ledger.Figures, since, now time.Time) []chart {
	for len(samples) > 1 && !samples[1].At.After(since) {
		samples = samples[1:]
	}
	if first := samples[0].At; first.After(since) {
		since = first
	}
	draw := func(title string, value func(ledger.Figures) int64) chart {
		c := chart{Title: title, From: since, Last: value(samples[len(samples)-1])}
		for _, s := range samples {
			c.Peak = max(c.Peak, value(s))
		}
		y := func(s ledger.Figures) float64 {
			return chartHeight - (chartHeight-4)*float64(value(s))/float64(max(c.Peak, 1))
		}
		var line strings.Builder
		fmt.Fprintf(&line, "M0 %.1f", y(samples[0]))
		for _, s := range samples[1:] {
			// The newest value gets a little width, or it would not show.
			share := min(max(s.At.Sub(since).Seconds()/max(now.Sub(since).Seconds(), 1), 0), 1)
			fmt.Fprintf(&line, "H%.1fV%.1f", share*(chartWidth-6), y(s))
		}
		c.Line = fmt.Sprintf("%sH%.0f", &line, chartWidth)
		c.Area = fmt.Sprintf("%sV%.0fH0Z", c.Line, chartHeight)
		return c
	}
	return []chart{
		draw("Data files", func(f ledger.Figures) int64 { return f.DataFiles }),
		draw("Delete files", func(f ledger.Figures) int64 { return f.DeleteFiles }),
		draw("Snapshots", func(f ledger.Figures) int64 { return f.Snapshots }),
	}
}

type histogram struct {
	checkup.Sizes
	Bars []bar
}

// bar is one range of sizes. Its widths are percentages.
type bar struct {
	Label                  string
	Data, Deletes          int64
	DataWidth, DeleteWidth float64
}

func histogramOf(sizes checkup.Sizes) histogram {
	h := histogram{Sizes: sizes}
	most := int64(1)
	for i, n := range sizes.Data {
		most = max(most, n+sizes.Deletes[i])
	}
	for i, n := range sizes.Data {
		label := "larger"
		if i < len(checkup.SizeBounds) {
			label = "< " + strings.Replace(bytesize.Format(checkup.SizeBounds[i]), ".0", "", 1)
		}
		h.Bars = append(h.Bars, bar{label, n, sizes.Deletes[i], 100 * float64(n) / float64(most), 100 * float64(sizes.Deletes[i]) / float64(most)})
	}
	return h
}
