package policy

import (
	"fmt"
	"time"
)

// Lifecycle is the part of a policy that says which rows are too old, as typed values.
type Lifecycle struct {
	Days int
	// Format is empty if none is set.
	Field, Format string
	Zone          *time.Location
}

// HasLifecycle reports whether the table sets any lifecycle key, validly or not.
func (p Policy) HasLifecycle() bool {
	return !p.Disabled(LifecycleEnable) || p.Settings[LifecycleExpiration].Value != none || p.Settings[LifecycleField].Value != none
}

// Lifecycle returns the typed values, or an error that names one that is invalid or missing.
func (p Policy) Lifecycle() (l Lifecycle, err error) {
	if err := p.Check(LifecycleEnable, LifecycleExpiration, LifecycleField, LifecycleFormat); err != nil {
		return l, err
	}
	for _, key := range []Key{LifecycleExpiration, LifecycleField} {
		if p.Settings[key].Value == none {
			return l, fmt.Errorf("%s is not set; set it on the table, with 'sinter policy set --table'", key)
		}
	}
	// Older than year 1, a cutoff no longer sorts as text.
	const longest = 1000 * 365
	l = Lifecycle{Days: min(int(number(p.Settings[LifecycleExpiration].Value)), longest), Field: p.Settings[LifecycleField].Value}
	if format := p.Settings[LifecycleFormat].Value; format != none {
		l.Format = format
	}
	l.Zone, err = p.Zone()
	return l, err
}
