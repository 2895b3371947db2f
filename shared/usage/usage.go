// Package usage counts what work consumes, and estimates what that costs on AWS.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// OneCore is the Lambda size, in megabytes, that has one core. Work done elsewhere is priced at it.
const OneCore = 1769

// Usage is what some work consumed.
type Usage struct {
	GBSeconds float64 `json:"gb_seconds"`
	// Reads are S3's cheap requests, GET and HEAD. Writes are PUT, POST and LIST.
	Reads  int64 `json:"reads"`
	Writes int64 `json:"writes"`
}

// Plus returns the sum.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.GBSeconds + v.GBSeconds, u.Reads + v.Reads, u.Writes + v.Writes}
}

// Meter counts the requests that are made under one context.
type Meter struct {
	began         time.Time
	reads, writes atomic.Int64
}

type meterKey struct{}

// Start returns a context whose requests the meter counts.
func Start(ctx context.Context) (context.Context, *Meter) {
	m := &Meter{began: time.Now()}
	return context.WithValue(ctx, meterKey{}, m), m
}

// Count adds a request to the context's meter, if it has one.
func Count(ctx context.Context, write bool) {
	switch m, _ := ctx.Value(meterKey{}).(*Meter); {
	case m == nil:
	case write:
		m.writes.Add(1)
	default:
		m.reads.Add(1)
	}
}

// Read returns the usage so far of a worker with this much memory; 0 means OneCore.
func (m *Meter) Read(megabytes int) Usage {
	return Usage{time.Since(m.began).Seconds() * float64(cmp.Or(megabytes, OneCore)) / 1024, m.reads.Load(), m.writes.Load()}
}

// Prices are in dollars. Requests are priced by the thousand.
type Prices struct{ GBSecond, Reads, Writes float64 }

// ListPrices are those of arm64 Lambda and S3 Standard in us-east-1.
var ListPrices = Prices{GBSecond: 0.0000133334, Reads: 0.0004, Writes: 0.005}

// Cost estimates the dollars that a usage costs.
func (p Prices) Cost(u Usage) float64 {
	return u.GBSeconds*p.GBSecond + (float64(u.Reads)*p.Reads+float64(u.Writes)*p.Writes)/1000
}

// ParsePrices reads pairs such as "gb-second=0.00002, writes=0.0054" over ListPrices.
func ParsePrices(text string) (Prices, error) {
	p := ListPrices
	fields := map[string]*float64{"gb-second": &p.GBSecond, "reads": &p.Reads, "writes": &p.Writes}
	for pair := range strings.FieldsFuncSeq(strings.TrimSpace(text), func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(pair, "=")
		price, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(value), "$"), 64)
		field := fields[strings.ToLower(strings.TrimSpace(name))]
		if err != nil || field == nil || !(price >= 0 && price < 1000) {
			return p, fmt.Errorf("%q is not a price; write gb-second=, reads= or writes= and a number of dollars, with commas between them", strings.TrimSpace(pair))
		}
		*field = price
	}
	return p, nil
}

// Dollars prints a cost with two digits that matter, however small it is.
func Dollars(cost float64) string {
	decimals := 2
	for scaled := cost; scaled > 0 && scaled < 0.1 && decimals < 7; scaled *= 10 {
		decimals++
	}
	return fmt.Sprintf("$%.*f", decimals, cost)
}
