package jobs

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/integration/simulation/memory"
	"sinter/shared/flow"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/work"
)

var noon = time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC)

// started returns a runner whose table has a job of one chunk, and the message for that chunk.
func started(t *testing.T) (Runner, queue.Message) {
	r := Runner{
		Flow: flow.Flow{
			Ledger: ledger.New(memory.NewState()), Queue: &memory.Queue{},
			Log: slog.New(slog.DiscardHandler), Clock: flow.Clock{Now: func() time.Time { return noon }},
		},
		Work: work.Area{Store: memory.NewStore(), Folder: "s3://work"},
	}
	j := job.Job{
		ID: "j", Table: "db.t", Kind: job.Compaction, Status: job.Running, Started: noon, Workers: queue.Compact, Concurrency: 1,
		Chunks: []job.Chunk{{Step: job.Step{State: job.Waiting}}},
	}
	require.NoError(t, r.Ledger.Table(j.Table).Set(t.Context(), ledger.Table{Name: j.Table, Compaction: ledger.Task{Active: j.ID}}))
	require.NoError(t, r.Start(t.Context(), j))
	return r, queue.Message{Table: j.Table, Job: j.ID}
}

func firstChunk(j *job.Job) *job.Step { return &j.Chunks[0].Step }

func TestHowAnAttemptEnds(t *testing.T) {
	returning := func(err error) func(func()) error { return func(func()) error { return err } }
	for _, c := range []struct {
		name     string
		run      func(interrupt func()) error
		status   job.Status
		state    job.State
		attempts int
		large    bool
		failures int
	}{
		{name: "success is recorded", run: returning(nil), status: job.Succeeded, state: job.Done, attempts: 1},
		{name: "a failure is tried again", run: returning(errors.New("outage")), status: job.Running, state: job.Queued, attempts: 1},
		{name: "a refusal is not", run: returning(job.Refusal("no")), status: job.Failed, state: job.Broken, attempts: 1, failures: 1},
		{name: "nor is a panic", run: func(func()) error { panic("bug") }, status: job.Failed, state: job.Broken, attempts: 1, failures: 1},
		{name: "an overload goes to the large worker", run: returning(job.TimedOut), status: job.Running, state: job.Queued, attempts: 1, large: true},
		{name: "a stop by policy is no failure", run: returning(job.Stop("off")), status: job.Stopped, state: job.Rejected, attempts: 1},
		{name: "a pause costs no attempt", run: returning(errPaused), status: job.Running, state: job.Queued},
		{
			name: "nor does a shutdown", status: job.Running, state: job.Queued,
			run: func(interrupt func()) error {
				interrupt()
				return context.Canceled
			},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, m := started(t)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			require.NoError(t, r.Try(ctx, m, Attempt{Step: firstChunk, Run: func(context.Context, job.Job, string) (func(*job.Job), error) {
				return func(j *job.Job) { j.Chunks[0].State = job.Done }, c.run(interrupt)
			}}))

			j, err := r.Ledger.Job(m.Table, m.Job).Get(t.Context())
			require.NoError(t, err)
			require.Equal(t, c.status, j.Status)
			require.Equal(t, c.state, j.Chunks[0].State)
			require.Equal(t, c.attempts, j.Chunks[0].Attempts)
			require.Equal(t, c.large, j.Chunks[0].Large)
			record, err := r.Ledger.Table(m.Table).Get(t.Context())
			require.NoError(t, err)
			require.Equal(t, c.status == job.Running, record.Compaction.Active == j.ID, "only a job that has ended frees the table")
			require.Equal(t, c.failures, record.Compaction.Failures)
		})
	}
}

func TestADuplicateMessageRunsNothing(t *testing.T) {
	r, m := started(t)
	var runs int
	var attempt Attempt
	attempt = Attempt{Step: firstChunk, Run: func(ctx context.Context, _ job.Job, _ string) (func(*job.Job), error) {
		runs++
		return func(j *job.Job) { j.Chunks[0].State = job.Done }, r.Try(ctx, m, attempt) // one comes meanwhile
	}}
	require.NoError(t, r.Try(t.Context(), m, attempt))
	require.NoError(t, r.Try(t.Context(), m, attempt)) // and one after the end
	require.Equal(t, 1, runs)
}

func TestARunningExpiryKeepsMoreIfPolicyHasComeTo(t *testing.T) {
	const day = 24 * time.Hour
	longer := policy.Expiry{RetainLast: 9, MaxAge: 7 * day}
	for _, c := range []struct {
		name     string
		order    job.Cleanup
		settings policy.Expiry
		last     int
		age      time.Duration
	}{
		{name: "a longer retention counts", settings: longer, last: 9, age: 7 * day},
		{name: "a shorter one does not", settings: policy.Expiry{RetainLast: 1, MaxAge: day}, last: 5, age: 2 * day},
		{name: "a command's own flags beat it", order: job.Cleanup{Requested: true}, settings: longer, last: 5, age: 2 * day},
		{name: "but only those that it gave", order: job.Cleanup{Requested: true, PolicyAge: true}, settings: longer, last: 5, age: 7 * day},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.order.RetainLast = 5
			c.order.OlderThan = noon.Add(-2 * day)
			rules := retention(job.Job{Started: noon, Cleanup: &c.order}, c.settings)
			require.Equal(t, c.last, rules.RetainLast)
			require.Equal(t, noon.Add(-c.age), rules.OlderThan)
		})
	}
}
