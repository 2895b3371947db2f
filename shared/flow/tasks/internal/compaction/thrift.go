package compaction

import (
	"time"

	"sinter/shared/binpack"
	"sinter/shared/due"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/habits"
	"sinter/shared/health"
	"sinter/shared/planner"
	"sinter/shared/policy"
)

// conversionTime is how long equality deletes are left to their conversion, beyond its interval. Older ones have been passed over.
const conversionTime = time.Hour

// thrift is what a round under policy puts off, and until when.
type thrift struct {
	planner.Thrift
	hold        due.Hold
	quietAfter  time.Duration
	spacedUntil time.Time
	// beforeRecent is the last snapshot that is not among Recent, or nil.
	beforeRecent *int64
}

func newThrift(in task.Input, settings policy.Compaction) (t thrift) {
	if in.Mode == due.Manual {
		return t
	}
	t.hold = due.GiveWay(in.Facts)
	t.Statements = t.hold.Statements
	if due.Converts(in.Facts) {
		conversion, _ := in.Policy.Conversion()
		t.ConvertedAfter = new(health.SequenceAt(in.Table.Metadata, in.Now.Add(-conversion.Interval-conversionTime)))
	}
	// A key that someone has set means what it says.
	if !in.Policy.Disabled(policy.SizeTiers) {
		t.Uncounted = !in.Policy.IsSet(policy.DeleteFileThreshold)
		t.Unpressed = !in.Policy.IsSet(policy.PartitionDeleteFiles)
		t.AgesFromNewest = !in.Policy.IsSet(policy.MaxDeleteAge)
	}
	if settings.Tiers {
		t.spacedUntil = due.SpacedUntil(in.Facts)
		t.Tiers = &binpack.Tiers{Busy: in.Habits.Busy(), Spaced: !t.spacedUntil.IsZero()}
		t.quietAfter = due.QuietAfter(in.Facts, settings)
		t.Recent, t.beforeRecent = habits.Recent(in.Table.Metadata, in.Now.Add(-t.quietAfter))
	}
	return t
}

// fingerprint is the settings whose change calls for a look at the whole table.
func (t thrift) fingerprint() [5]bool {
	return [...]bool{t.Tiers != nil, t.ConvertedAfter != nil, t.Uncounted, t.Unpressed, t.AgesFromNewest}
}

// waiting returns the record of what a round has left, or nil if that is nothing.
func (t thrift) waiting(left planner.Waiting) *due.Waiting {
	if len(left.Files) == 0 {
		return nil
	}
	w := &due.Waiting{Files: map[string]int{}, Since: t.beforeRecent}
	for why, files := range left.Files {
		w.Files[string(why)] = files
	}
	if !left.Written.IsZero() {
		w.LookBy(left.Written.Add(t.quietAfter))
	}
	if left.Files[binpack.ForRound] > 0 {
		w.LookBy(t.spacedUntil)
	}
	return w
}

// nextLook returns when the first of the waits ends, or zero.
func (t thrift) nextLook(w due.Waiting) time.Time {
	if w.Files[forWriters] > 0 && !t.hold.Until.IsZero() {
		w.LookBy(t.hold.Until)
	}
	return w.Until
}
