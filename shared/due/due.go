// Package due decides whether policy lets a task run now, and says why not. It does no I/O.
package due

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize/english"

	"sinter/shared/bytesize"
	"sinter/shared/ledger"
	"sinter/shared/policy"
)

const (
	// offQuiet spaces the evaluations of a busy table whose maintenance is off.
	offQuiet = time.Minute

	firstBackoff = time.Minute
	maxBackoff   = time.Hour
)

// Mode is who is asking.
type Mode int

const (
	// Automatic follows all of policy.
	Automatic Mode = iota
	// Pass is `sinter run`: it does not wait for intervals.
	Pass
	// Manual is a one-off command: it also ignores the switches, the window and the cap.
	Manual
)

// Facts are what the decision rests on.
type Facts struct {
	Policy      policy.Policy
	MergeOnRead bool
	Task        ledger.Task
	Mode        Mode
	Now         time.Time
}

// Compaction returns the settings to plan with, and a decision whose verdict is Run if planning may start.
func Compaction(f Facts) (policy.Compaction, ledger.Decision) {
	c, decision, stop := mayCompact(f)
	if stop {
		return c, decision
	}
	return c, timing(f, c)
}

func mayCompact(f Facts) (_ policy.Compaction, _ ledger.Decision, stop bool) {
	gates := []gate{written, {policy.CompactEnable, "compaction is off"}}
	if !f.MergeOnRead {
		gates = append(gates, gate{policy.CowCompact, "the table is copy-on-write, and compaction of those is off"})
	}
	if decision, stop := switches(f, gates...); stop {
		return policy.Compaction{}, decision, true
	}
	c, err := f.Policy.Compaction()
	if err != nil {
		return c, f.off(ledger.Blocked, err.Error()), true
	}
	return c, ledger.Decision{}, false
}

// gate is a switch that has to be on.
type gate struct {
	key policy.Key
	why string
}

var written = gate{policy.WrittenEnable, "maintenance is off"}

func switches(f Facts, gates ...gate) (ledger.Decision, bool) {
	if f.Mode == Manual {
		return ledger.Decision{}, false
	}
	for _, g := range gates {
		if err := f.Policy.Check(g.key); err != nil {
			return f.off(ledger.Blocked, err.Error()), true
		}
		if !f.Policy.Enabled(g.key) {
			return f.off(ledger.Skip, fmt.Sprintf("%s (%s)", g.why, f.Policy.Describe(g.key))), true
		}
	}
	return ledger.Decision{}, false
}

func timing(f Facts, c policy.Compaction) ledger.Decision {
	if f.Mode == Manual {
		return ledger.Decision{Verdict: ledger.Run}
	}
	if opens := c.Window.NextOpen(f.Now.In(c.Zone)); opens.After(f.Now) {
		return waitUntil(opens, fmt.Sprintf("outside the window (%s)", f.Policy.Describe(policy.CompactWindow)))
	}
	if Allowance(f, c) == 0 {
		return Capped(f, c)
	}
	if f.Mode == Automatic {
		if retry := RetryAt(f.Task); retry.After(f.Now) {
			return backOff(f, retry)
		}
		if next := f.Task.Started.Add(c.MinInterval); next.After(f.Now) {
			return waitUntil(next, fmt.Sprintf("the last round was too recent (%s)", f.Policy.Describe(policy.CompactInterval)))
		}
	}
	return ledger.Decision{Verdict: ledger.Run}
}

// RetryAt is when a task that has been failing may try again.
func RetryAt(task ledger.Task) time.Time {
	if task.Failures == 0 {
		return time.Time{}
	}
	return task.Failed.Add(min(firstBackoff<<min(task.Failures-1, 10), maxBackoff))
}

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

// Capped is the decision when no chunk fits in today's allowance.
func Capped(f Facts, c policy.Compaction) ledger.Decision {
	year, month, day := f.Now.In(c.Zone).Date()
	return waitUntil(time.Date(year, month, day+1, 0, 0, 0, 0, c.Zone), fmt.Sprintf("only %s is left of the daily cap (%s)",
		bytesize.Format(Allowance(f, c)), f.Policy.Describe(policy.MaxGBPerDay)))
}

func backOff(f Facts, retry time.Time) ledger.Decision {
	return waitUntil(retry, "backing off after "+english.Plural(f.Task.Failures, "failure", ""))
}

func waitUntil(next time.Time, reason string) ledger.Decision {
	return ledger.Decision{Verdict: ledger.Wait, Reason: reason, Next: next, Quiet: next}
}

func (f Facts) off(verdict ledger.Verdict, reason string) ledger.Decision {
	return ledger.Decision{Verdict: verdict, Reason: reason, Quiet: f.Now.Add(offQuiet)}
}
