package task

import (
	"fmt"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/expiry"
	"sinter/shared/flow/jobs"
	"sinter/shared/job"
	"sinter/shared/lifecycle"
	"sinter/shared/manifests"
	"sinter/shared/planner"
	"sinter/shared/policy"
)

// Input is what a plan is made from.
type Input struct {
	Table *catalog.Table
	due.Facts
	// Order has a command's flags. It is zero when policy starts the task.
	Order job.Order
	// DryRun is set if a flag or the policy says so.
	DryRun bool
	// Attended is set if a command's own process is waiting for the plan.
	Attended bool
	// Jobs is for reading what other jobs have recorded.
	Jobs jobs.Runner
}

// ByPolicy reports whether nobody typed a command.
func (in Input) ByPolicy() bool { return in.Mode == due.Automatic }

// OnMain reports whether no command has named another branch.
func (in Input) OnMain() bool { return isMain(in.Order.Branch) }

// Plan is the work that a task has found, or the reason that there is none.
type Plan struct {
	// Job is nil if there is nothing to do. The plan sets its own part of it, and evaluate the rest.
	// A dry run starts it only if it is a clean-up that is itself a dry run.
	Job *job.Job
	// Reason has the figures of the work, or of why there is none.
	Reason fmt.Stringer
	// Held is set in place of both if policy holds back the work that was found.
	Held due.Ruling
	// Quiet is the time before which a commit is not worth another evaluation.
	Quiet time.Time
	// Next, unless it is zero, is when there may be work even without a commit.
	Next time.Time
	// Remember, unless it is nil, changes the task's record.
	Remember func(*due.Task)

	Details
}

// Details are what a command prints of a plan.
type Details struct {
	// Round has the chunks of the job, if it rewrites data files. They are stored for the workers.
	Round planner.Round
	// Rewrite is the plan of a manifest rewrite.
	Rewrite manifests.Rewrite
	// Cutoff is the time before which rows are removed, and Preview what a dry run found in each chunk.
	Cutoff  time.Time
	Preview []job.Aged
	// Rows counts those that go and those that stay.
	Rows lifecycle.Count
	// Expiry has the snapshots that go, in brief.
	Expiry  expiry.Plan
	Erasure Erasure
}

// Erasure is what all the steps of an erasure will have removed, and what they will leave.
type Erasure struct {
	// Files counts the data and delete files that go, and Some are the first of them.
	Files  job.Amount
	Some   []job.Dead
	Copies []job.Copy
}

// Text is a reason that has no figures.
type Text string

func (t Text) String() string { return string(t) }

// Idle returns a plan with nothing to do.
func Idle(reason fmt.Stringer) Plan { return Plan{Reason: reason} }

// Verdict is what comes of the plan.
func (p Plan) Verdict(dryRun bool) due.Verdict {
	switch {
	case !p.Held.Allows():
		return p.Held.Verdict
	case p.Job == nil:
		return due.Skip
	case dryRun && !p.searchesOnly():
		return due.DryRun
	}
	return due.Run
}

// searchesOnly reports whether the job is a clean-up's dry run, which has to run to find its files.
func (p Plan) searchesOnly() bool { return p.Job.Cleanup != nil && p.Job.Cleanup.DryRun }

// Describe returns a plan as it is recorded, and as every surface shows it.
func (t Task) Describe(p Plan, in Input) due.Decision {
	if !p.Held.Allows() {
		return p.Held.Decision(in.Policy)
	}
	verdict := p.Verdict(in.DryRun)
	if verdict == due.Skip {
		return due.Decision{Verdict: verdict, Reason: p.Reason.String(), Next: p.Next, Quiet: p.Quiet}
	}
	reason := t.Doing + " " + p.Reason.String()
	if verdict == due.DryRun {
		reason = t.WouldDo + " " + p.Reason.String() + dryRunSource(in.Policy)
	} else if p.searchesOnly() {
		reason += "; a dry run" + dryRunSource(in.Policy)
	}
	return due.Decision{Verdict: verdict, Reason: reason, Quiet: p.Quiet}
}

// dryRunSource names the policy that makes this a dry run, if one does.
func dryRunSource(p policy.Policy) string {
	if !p.Enabled(policy.DryRun) {
		return ""
	}
	return " (" + p.Describe(policy.DryRun) + ")"
}
