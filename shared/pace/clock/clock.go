// Package clock is the time as a value, so that tests can move it.
package clock

import (
	"context"
	"time"
)

// Clock tells the time and waits.
type Clock struct {
	Now func() time.Time
	// Sleep waits, unless the context ends first.
	Sleep func(context.Context, time.Duration) error
}

// Real is the system's clock.
var Real = Clock{Now: time.Now, Sleep: sleep}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
