package due

import (
	"time"

	"sinter/shared/policy"
)

const (
	// A table is busy if its writers commit at least every busyGap. Its rounds are then busySpacing apart.
	busyGap     = 2 * time.Minute
	busySpacing = 15 * time.Minute
	// quietGaps is how many of the writers' usual commits a partition has to miss before it is quiet.
	quietGaps = 4
)

// Busy reports whether writers commit so often that readers meet many files whatever is done, and each commit may cost them a race.
func (h Habits) Busy() bool { return h.Gap > 0 && h.Gap <= busyGap }

// QuietAfter is how long a partition has to go without a write before it is merged fully.
func QuietAfter(f Facts, c policy.Compaction) time.Duration {
	if f.Policy.IsSet(policy.QuietAfter) {
		return c.QuietAfter
	}
	return max(c.QuietAfter, quietGaps*f.Habits.Gap)
}

// SpacedUntil returns the time before which a busy table merges only its crowded partitions, or zero.
func SpacedUntil(f Facts) time.Time {
	until := f.Task.Started.Add(busySpacing)
	if f.Mode != Automatic || !f.Habits.Busy() || f.Policy.IsSet(policy.CompactInterval) || !until.After(f.Now) {
		return time.Time{}
	}
	return until
}
