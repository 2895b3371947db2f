package due

import (
	"fmt"
	"time"

	"sinter/shared/ledger"
	"sinter/shared/policy"
)

// lifecycleEvery bounds how often the files around the cutoff are rewritten. Ages are whole days.
const lifecycleEvery = 24 * time.Hour

// Lifecycle returns the settings to remove rows by, and a decision whose verdict is Run if planning may
// start. The decision is empty for a table that has nothing to do with lifecycle. A preview needs no switch.
func Lifecycle(f Facts, preview bool) (policy.Lifecycle, ledger.Decision) {
	l, err := f.Policy.Lifecycle()
	refusal := ledger.Skip
	if f.Mode == Manual {
		refusal = ledger.Blocked
	}
	switch last := f.Task.Settled; {
	case !f.Policy.HasLifecycle() && f.Mode != Manual:
		return l, ledger.Decision{}
	case f.Policy.Disabled(policy.LifecycleEnable) && (f.Mode != Manual || !preview && err == nil):
		return l, f.off(refusal, fmt.Sprintf("lifecycle is off (%s); look with 'sinter lifecycle --dry-run', then enable it", f.Policy.Describe(policy.LifecycleEnable)))
	case err != nil:
		return l, f.off(ledger.Blocked, err.Error())
	case f.Policy.DeletionForbidden:
		return l, f.off(refusal, Forbidden(f.Policy))
	case f.Mode != Automatic:
	case RetryAt(f.Task).After(f.Now):
		return l, backOff(f, RetryAt(f.Task))
	case last != nil && !last.More && last.Options == LifecycleOptions(f.Policy) && f.Now.Sub(last.Scanned) < lifecycleEvery:
		return l, ledger.Decision{Verdict: ledger.Skip, Reason: "it runs once a day, and last did at " + last.Scanned.UTC().Format(time.DateTime) + " UTC"}
	}
	return l, ledger.Decision{Verdict: ledger.Run}
}

// RowRemoval says why a job that was planned under these options must not commit, and is otherwise empty.
func RowRemoval(p policy.Policy, planned string) string {
	if !p.Enabled(policy.LifecycleEnable) || p.DeletionForbidden || LifecycleOptions(p) != planned {
		return "the table's lifecycle policy changed after the job was planned, so it removed nothing more"
	}
	return ""
}

// LifecycleOptions describes the settings whose change calls for another run at once.
func LifecycleOptions(p policy.Policy) string {
	l, err := p.Lifecycle()
	return fmt.Sprintln(l.Days, l.Field, l.Format, l.Zone, p.Disabled(policy.DryRun), err)
}
