package due

import (
	"math"
	"time"

	"sinter/shared/job"
	"sinter/shared/policy"
)

// MayCompact rules on planning a compaction.
func MayCompact(f Facts) Ruling {
	c, ruling := compactionSettings(f)
	if !ruling.Allows() || f.Mode == Manual {
		return ruling
	}
	if window := f.waitUntil(windowOpens(f, c), Ruling{Code: OutsideWindow}); !window.Allows() {
		return window
	}
	if Allowance(f, c) == 0 {
		return OverCap(f, c)
	}
	if f.Mode == Pass {
		return Ruling{}
	}
	if failing := f.backOff(RetryAt(f.Task)); !failing.Allows() {
		return failing
	}
	return f.keepDistance(c.MinInterval, policy.CompactInterval)
}

// MayCommitCompaction rules on a running compaction. It has spent its interval and its share of the cap already.
func MayCommitCompaction(f Facts) Ruling {
	c, ruling := compactionSettings(f)
	if !ruling.Allows() || f.Mode == Manual {
		return ruling
	}
	if windowOpens(f, c).After(f.Now) {
		return Ruling{Code: WindowClosed}
	}
	return Ruling{}
}

// MayLandCompaction is MayCommitCompaction, and also waits for the moment at which a commit is least likely to fail a writer.
func MayLandCompaction(f Facts, j job.Job) Ruling {
	if ruling := MayCommitCompaction(f); !ruling.Allows() {
		return ruling
	}
	return awaitStatement(f, j)
}

// compactionSettings returns the settings if they are valid and the switches are on.
func compactionSettings(f Facts) (policy.Compaction, Ruling) {
	keys := []policy.Key{policy.WrittenEnable, policy.CompactEnable}
	if !f.MergeOnRead {
		keys = append(keys, policy.CowCompact)
	}
	if off := f.switches(keys...); !off.Allows() {
		return policy.Compaction{}, off
	}
	c, err := f.Policy.Compaction()
	if err != nil {
		return c, f.invalid(err)
	}
	return c, Ruling{}
}

func windowOpens(f Facts, c policy.Compaction) time.Time { return c.Window.NextOpen(f.Now.In(c.Zone)) }

// Day names the day that the cap counts.
func Day(now time.Time, c policy.Compaction) string { return now.In(c.Zone).Format(time.DateOnly) }

// Allowance is how many more bytes may be rewritten today.
func Allowance(f Facts, c policy.Compaction) int64 {
	switch {
	case c.MaxBytesPerDay == 0 || f.Mode == Manual:
		return math.MaxInt64
	case f.Task.Day != Day(f.Now, c):
		return c.MaxBytesPerDay
	}
	return max(c.MaxBytesPerDay-f.Task.DayBytes, 0)
}

// OverCap is the ruling when no chunk fits in today's allowance.
func OverCap(f Facts, c policy.Compaction) Ruling {
	year, month, day := f.Now.In(c.Zone).Date()
	midnight := time.Date(year, month, day+1, 0, 0, 0, 0, c.Zone)
	return Ruling{Code: CapSpent, Verdict: Wait, Count: Allowance(f, c), Next: midnight, Quiet: midnight}
}

// MayRewriteManifests rules on looking at the manifests.
func MayRewriteManifests(f Facts) Ruling {
	switch off := f.switches(policy.WrittenEnable, policy.CompactEnable); {
	case off.Key == policy.CompactEnable:
		off.Code = OffWithCompaction
		return off
	case !off.Allows():
		return off
	}
	if err := f.Policy.Check(policy.DryRun); err != nil {
		return f.invalid(err)
	}
	if f.Mode != Automatic {
		return Ruling{}
	}
	return f.backOff(RetryAt(f.Task))
}
