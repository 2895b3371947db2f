package due

import (
	"time"

	"sinter/shared/policy"
)

// rivalsTurn after each conversion lets compaction start, even if conversions take longer than their interval.
const rivalsTurn = 10 * time.Second

// HasConversion reports whether a table has anything to do with the conversion of equality deletes.
func HasConversion(f Facts) bool {
	c, _ := f.Policy.Conversion()
	return f.Habits.EqualityDeletes || c.Tag != "" || f.Task.Decision.Verdict != ""
}

// MayConvert rules on planning a conversion.
func MayConvert(f Facts) Ruling {
	if f.Mode != Manual && !HasConversion(f) {
		return Ruling{Code: NotSetUp}
	}
	if ruling := conversionIsOn(f); !ruling.Allows() || f.Mode == Manual {
		return ruling
	}
	compaction, _ := f.Policy.Compaction()
	if window := f.waitUntil(windowOpens(f, compaction), Ruling{Code: OutsideWindow}); !window.Allows() || f.Mode == Pass {
		return window
	}
	if failing := f.backOff(RetryAt(f.Task)); !failing.Allows() {
		return failing
	}
	looked := f.Task.Started
	if f.Task.Settled != nil {
		looked = later(looked, f.Task.Settled.Scanned)
	}
	c, _ := f.Policy.Conversion()
	next := later(looked.Add(c.Interval), f.Task.Last.At.Add(rivalsTurn))
	return f.waitUntil(next, Ruling{Code: TooRecent, Key: policy.ConvertInterval})
}

// MayCommitConversion rules on a running conversion.
func MayCommitConversion(f Facts) Ruling {
	if ruling := conversionIsOn(f); !ruling.Allows() || f.Mode == Manual {
		return ruling
	}
	compaction, _ := f.Policy.Compaction()
	if windowOpens(f, compaction).After(f.Now) {
		return Ruling{Code: WindowClosed}
	}
	return Ruling{}
}

// Converts reports whether policy converts a table's equality deletes, so that compaction can leave them.
func Converts(f Facts) bool { return f.Mode != Manual && conversionIsOn(f).Allows() }

func conversionIsOn(f Facts) Ruling {
	if off := f.switches(policy.WrittenEnable, policy.CompactEnable); !off.Allows() {
		return off
	}
	if _, err := f.Policy.Compaction(); err != nil {
		return f.invalid(err)
	}
	c, err := f.Policy.Conversion()
	switch {
	case err != nil:
		return f.invalid(err)
	case f.Mode == Manual || f.Policy.Enabled(policy.ConvertDeletes):
		return Ruling{}
	case f.Policy.Disabled(policy.ConvertDeletes):
		return f.refuse(Ruling{Code: SwitchedOff, Key: policy.ConvertDeletes})
	case f.Habits.UnknownCompactor:
		return f.refuse(Ruling{Code: UnknownCompactor})
	case c.Tag != "":
		return Ruling{}
	case !f.Habits.Overwrites:
		return f.refuse(Ruling{Code: NoOverwrites})
	}
	// Converted deletes would never reach these thresholds.
	for _, key := range []policy.Key{policy.DeleteFileThreshold, policy.PartitionEqualityDeletes} {
		if f.Policy.IsSet(key) {
			return f.refuse(Ruling{Code: ThresholdIsSet, Key: key})
		}
	}
	return Ruling{}
}
