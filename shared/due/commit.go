package due

import (
	"fmt"

	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/policy"
)

// Commit says why a running rewrite must not commit under the policy of this moment, and is otherwise
// empty. It asks what would keep the job from starting, but for intervals and the cap, which it has spent.
func Commit(f Facts, j job.Job) string {
	// Only its trigger says so of a job that an earlier release stored.
	if j.Requested || j.Trigger == "manual" || j.Trigger == "console" {
		f.Mode = Manual
	} else {
		f.Mode = Pass
	}
	switch j.Kind {
	case job.Lifecycle:
		return RowRemoval(f.Policy, j.Rule)
	case job.Manifests:
		if decision := Manifests(f); decision.Verdict != ledger.Run {
			return decision.Reason
		}
	default:
		if reason := compactionCommit(f); reason != "" {
			return reason
		}
	}
	if f.Policy.Enabled(policy.DryRun) {
		return fmt.Sprintf("nothing is committed in a dry run (%s)", f.Policy.Describe(policy.DryRun))
	}
	return ""
}

func compactionCommit(f Facts) string {
	c, decision, stop := mayCompact(f)
	if stop {
		return decision.Reason
	}
	if f.Mode != Manual && c.Window.NextOpen(f.Now.In(c.Zone)).After(f.Now) {
		return job.WindowClosed
	}
	return ""
}
