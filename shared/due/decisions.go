package due

import (
	"time"

	"sinter/shared/job"
	"sinter/shared/policy"
)

// These give the rulings in words, with the settings that they were made on.

// Compaction returns the settings to plan with, and a decision whose verdict is Run if planning may start.
func Compaction(f Facts) (policy.Compaction, Decision) {
	c, _ := compactionSettings(f)
	return c, MayCompact(f).Decision(f.Policy)
}

// Capped is the decision when no chunk fits in today's allowance.
func Capped(f Facts, c policy.Compaction) Decision { return OverCap(f, c).Decision(f.Policy) }

// Manifests returns a decision whose verdict is Run if the manifests may be looked at.
func Manifests(f Facts) Decision { return MayRewriteManifests(f).Decision(f.Policy) }

// Expiry returns the settings to expire with, and a decision whose verdict is Run if that may start.
func Expiry(f Facts) (policy.Expiry, Decision) {
	e, _ := f.Policy.Expiry() // the decision reports an error
	return e, MayExpire(f).Decision(f.Policy)
}

// Orphans returns the settings of orphan removal, and a decision whose verdict is Run if that may start.
func Orphans(f Facts) (policy.Orphans, Decision) {
	o, _ := f.Policy.Orphans() // the decision reports an error
	return o, MayRemoveOrphans(f).Decision(f.Policy)
}

// Lifecycle returns the settings to remove rows by, and a decision whose verdict is Run if planning may
// start. The decision is empty for a table that has nothing to do with lifecycle. A preview needs no switch.
func Lifecycle(f Facts, preview bool) (policy.Lifecycle, Decision) {
	f.Preview = preview
	l, _ := f.Policy.Lifecycle() // the decision reports an error
	return l, MayRemoveRows(f).Decision(f.Policy)
}

// RowRemoval says why a job that was planned under these options must not commit, and is otherwise empty.
func RowRemoval(p policy.Policy, planned string) string {
	return MayCommitRowRemoval(p, planned).Reason(p)
}

// Deletion says why a clean-up that is under way must stop, and is otherwise
// empty. The switches do not stop one that was requested.
func Deletion(p policy.Policy, requested bool) string { return mayGoOnDeleting(p, requested).Reason(p) }

// CleanUp says why a running clean-up or purge must stop under the policy of this moment, and is otherwise empty.
func CleanUp(p policy.Policy, j job.Job, now time.Time) string {
	return mayGoOnCleaning(p, *j.Cleanup, now).Reason(p)
}
