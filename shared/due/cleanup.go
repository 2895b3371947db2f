package due

import (
	"fmt"
	"time"

	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/policy"
)

// cleanupBackoff is longer than compaction's, because a failed clean-up may have listed the whole table.
const cleanupBackoff = 5 * time.Minute

// GCDisabled is why nothing is expired or deleted in a table that shares its files.
const GCDisabled = "the table's gc.enabled is not true, which marks its files as shared; set it to true only if no other table uses them"

const onNessie = "the table is in Nessie, whose other branches and tags may use any of its files, so sinter removes nothing there; " +
	"use Nessie's own garbage collector, nessie-gc"

// Forbidden says why nothing may be removed from a table whatever its settings are, and is otherwise empty.
func Forbidden(p policy.Policy) string {
	switch {
	case p.Nessie:
		return onNessie
	case p.DeletionForbidden:
		return GCDisabled
	}
	return ""
}

// Manifests returns a decision whose verdict is Run if the manifests may be looked at.
func Manifests(f Facts) ledger.Decision {
	if decision, stop := switches(f, written, gate{policy.CompactEnable, "compaction and manifest rewriting are off"}); stop {
		return decision
	}
	if err := f.Policy.Check(policy.DryRun); err != nil {
		return f.off(ledger.Blocked, err.Error())
	}
	if retry := RetryAt(f.Task); f.Mode == Automatic && retry.After(f.Now) {
		return backOff(f, retry)
	}
	return ledger.Decision{Verdict: ledger.Run}
}

// Expiry returns the settings to expire with, and a decision whose verdict is Run if that may start.
func Expiry(f Facts) (policy.Expiry, ledger.Decision) {
	e, err := f.Policy.Expiry()
	return e, cleanup(f, err, e.Interval, policy.ExpireInterval)
}

// Orphans returns the settings of orphan removal, and a decision whose verdict is Run if that may start.
func Orphans(f Facts) (policy.Orphans, ledger.Decision) {
	o, err := f.Policy.Orphans()
	return o, cleanup(f, err, o.Interval, policy.OrphanInterval)
}

// Deletion says why a clean-up that is under way must stop, and is otherwise
// empty. The switches do not stop one that was requested.
func Deletion(p policy.Policy, requested bool) string {
	f := Facts{Policy: p}
	if requested {
		f.Mode = Manual
	}
	decision, _ := mayDelete(f, nil)
	return decision.Reason
}

// CleanUp says why a running clean-up or purge must stop under the policy of this moment, and is otherwise empty.
func CleanUp(p policy.Policy, j job.Job, now time.Time) string {
	order := j.Cleanup
	if reason := Deletion(p, order.Requested); reason != "" {
		return reason
	}
	if p.Enabled(policy.DryRun) && !order.DryRun {
		return fmt.Sprintf("nothing is deleted in a dry run (%s)", p.Describe(policy.DryRun))
	}
	if order.OrphanAge == 0 {
		return ""
	}
	o, err := p.Orphans()
	if err != nil {
		return err.Error()
	}
	if o.MinAge > order.OrphanAge && now.Sub(order.OlderThan) < o.MinAge {
		return fmt.Sprintf("some of the files may be too young to be orphans now (%s); the next run looks again", p.Describe(policy.OrphanMinAge))
	}
	return ""
}

func mayDelete(f Facts, invalid error) (ledger.Decision, bool) {
	// On Nessie the switches are beside the point, and naming them would invite turning them on.
	if decision, stop := switches(f, written, gate{policy.DeleteEnable, "clean-up is off"}); stop && !f.Policy.Nessie {
		return decision, true
	}
	if invalid == nil {
		_, invalid = f.Policy.Deletion()
	}
	switch {
	case f.Policy.DeletionForbidden && f.Mode == Manual:
		return f.off(ledger.Blocked, Forbidden(f.Policy)), true
	case f.Policy.DeletionForbidden:
		return f.off(ledger.Skip, Forbidden(f.Policy)), true
	case invalid != nil:
		return f.off(ledger.Blocked, invalid.Error()), true
	}
	return ledger.Decision{}, false
}

func cleanup(f Facts, invalid error, interval time.Duration, key policy.Key) ledger.Decision {
	if decision, stop := mayDelete(f, invalid); stop {
		return decision
	}
	switch task := f.Task; {
	case f.Mode != Automatic || task.Rehearsed && !f.Policy.Enabled(policy.DryRun):
	case task.Failures > 0:
		if retry := task.Failed.Add(min(cleanupBackoff<<min(task.Failures-1, 10), interval)); retry.After(f.Now) {
			return backOff(f, retry)
		}
	case task.Started.Add(interval).After(f.Now):
		return waitUntil(task.Started.Add(interval), fmt.Sprintf("the last run was too recent (%s)", f.Policy.Describe(key)))
	}
	return ledger.Decision{Verdict: ledger.Run}
}
