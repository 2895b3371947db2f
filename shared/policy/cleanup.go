package policy

import (
	"math"
	"strings"
	"time"
)

// MinOrphanAge is the least age at which a file that no snapshot has can be taken for an orphan.
const MinOrphanAge = 24 * time.Hour

// Deletion is the part of a policy that all clean-up shares, as typed values.
type Deletion struct {
	Grace         time.Duration
	OwnedPrefixes []string
	// RequestsPerSecond is 0 when there is no cap.
	RequestsPerSecond int
	MaxConcurrency    int
	DryRun            bool
}

// Deletion returns the typed values, or an error that names an invalid one.
func (p Policy) Deletion() (Deletion, error) {
	d := Deletion{
		Grace: p.duration(DeleteGrace, time.Minute), DryRun: p.Enabled(DryRun),
		RequestsPerSecond: int(number(p.Settings[MaxRequestsPerSec].Value)), MaxConcurrency: int(number(p.Settings[MaxConcurrency].Value)),
	}
	if owned := p.Settings[OwnedPrefixes].Value; owned != none {
		d.OwnedPrefixes = strings.Split(owned, ",")
	}
	return d, p.Check(DeleteGrace, OwnedPrefixes, MaxRequestsPerSec, MaxConcurrency, DryRun)
}

// Expiry is the part of a policy that shapes snapshot expiry.
type Expiry struct {
	RetainLast                       int
	MaxAge, Interval, CheckpointHold time.Duration
}

// Expiry returns the typed values, or an error that names an invalid one.
func (p Policy) Expiry() (Expiry, error) {
	const day = 24 * time.Hour
	return Expiry{
		RetainLast: int(number(p.Settings[RetainLast].Value)), MaxAge: p.duration(BeforeDays, day),
		Interval: p.duration(ExpireInterval, time.Minute), CheckpointHold: p.duration(CheckpointHold, day),
	}, p.Check(RetainLast, BeforeDays, ExpireInterval, CheckpointHold)
}

// Orphans is the part of a policy that shapes orphan removal.
type Orphans struct{ MinAge, Interval time.Duration }

// Orphans returns the typed values, or an error that names an invalid one.
func (p Policy) Orphans() (Orphans, error) {
	return Orphans{p.duration(OrphanMinAge, time.Hour), p.duration(OrphanInterval, time.Minute)}, p.Check(OrphanMinAge, OrphanInterval)
}

// duration stops at 200 years: "keep forever" is often written as the largest number, and must not wrap around.
func (p Policy) duration(key Key, unit time.Duration) time.Duration {
	const longest = 200 * 365 * 24 * time.Hour
	return time.Duration(math.Round(min(number(p.Settings[key].Value)*float64(unit), float64(longest)))).Round(time.Millisecond)
}
