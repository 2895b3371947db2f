package evaluate

import (
	"context"
	"fmt"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/policy"
	"sinter/shared/queue"
)

// afterCommand is how soon a task is looked at again while a command holds it. The end of its job tells no one.
const afterCommand = time.Minute

// evaluation is one task on its way to an outcome.
type evaluation struct {
	*visit
	Outcome
	// task is part of the visit's record.
	task *ledger.Task
	// occupied is set if the task's own job is running, which then owns its record.
	occupied bool
}

func (e *evaluation) decide(ctx context.Context, t *catalog.Table, facts due.Facts) error {
	if err := e.checkSubmission(facts.Policy); err != nil {
		return err
	}
	switch e.Kind {
	case job.Lifecycle:
		return e.lifecycle(ctx, t, facts)
	case job.Manifests:
		return e.manifests(ctx, t, facts)
	case job.Expiry:
		return e.expiry(ctx, t, facts)
	case job.Orphans:
		return e.orphans(t, facts)
	}
	return e.compaction(ctx, t, facts)
}

func (e *evaluation) waitFor(blocker *job.Job) {
	e.Decision = ledger.Decision{Verdict: ledger.Wait, Reason: fmt.Sprintf("waiting for the %s job %s", blocker.Kind, blocker.ID)}
	e.occupied = blocker.Kind == e.Kind && !blocker.Attended
	if blocker.Attended {
		e.Decision.Next = e.now.Add(afterCommand)
		e.Decision.Quiet = e.Decision.Next
	}
}

func (e *evaluation) pause(reason string) {
	e.Decision = ledger.Decision{At: e.now, Verdict: ledger.Skip, Reason: reason}
	if e.Mode == due.Manual {
		e.Decision.Verdict = ledger.Blocked
	}
}

// idle records that there is nothing to do.
func (e *evaluation) idle(reason string) {
	e.Decision, e.task.Failures = ledger.Decision{Verdict: ledger.Skip, Reason: reason}, 0
}

// begin makes the job, and claims the task for it.
func (e *evaluation) begin(workers queue.Name, concurrency int, reason string) {
	e.Job = job.Job{
		ID: job.NewID(e.now), Table: e.Table, TableUUID: e.record.UUID, Kind: e.Kind, Trigger: e.Trigger, Status: job.Running,
		Attended: e.attended(), Requested: e.Mode == due.Manual, Started: e.now, Workers: workers, Concurrency: concurrency, Grace: e.Grace,
	}
	e.running[e.Kind] = &e.Job
	e.task.Active, e.task.Started = e.Job.ID, e.Now()
	e.Decision = ledger.Decision{Verdict: ledger.Run, Reason: reason}
}

// fail records that the table could not be loaded or planned.
func (e *evaluation) fail(cause error) {
	e.Decision = ledger.Decision{Verdict: ledger.Blocked, Reason: cause.Error()}
	if !e.commanded() {
		e.task.Failures, e.task.Failed = e.task.Failures+1, e.now
		e.Decision.Next, e.Decision.Quiet = due.RetryAt(*e.task), due.RetryAt(*e.task)
	}
}

func (e *evaluation) rehearses(p policy.Policy) bool { return e.DryRun || p.Enabled(policy.DryRun) }

// dryRunSource names the policy that makes this a dry run, if one does.
func dryRunSource(p policy.Policy) string {
	if !p.Enabled(policy.DryRun) {
		return ""
	}
	return " (" + p.Describe(policy.DryRun) + ")"
}

// customized returns the settings that some level has set.
func customized(p policy.Policy) map[string]job.Setting {
	settings := map[string]job.Setting{}
	for key, s := range p.Settings {
		if s.Source != policy.FromDefault {
			settings[string(key)] = job.Setting{Value: job.Shorten(s.Value), From: s.Origin()}
		}
	}
	return settings
}
