package flow

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/queue"
	"sinter/shared/sqlitefile"
	"sinter/shared/state/sqlitestate"
)

var noon = time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC)

// outbox notes the delay of each message, or fails.
type outbox struct {
	delays  []time.Duration
	failure error
}

func (o *outbox) Send(_ context.Context, _ queue.Name, _ queue.Message, delay time.Duration) error {
	if o.failure == nil {
		o.delays = append(o.delays, delay)
	}
	return o.failure
}

func newFlow(t *testing.T) (Flow, *outbox) {
	db, err := sqlitefile.OpenInMemory()
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	store, err := sqlitestate.New(t.Context(), db)
	require.NoError(t, err)
	sent := &outbox{}
	return Flow{Ledger: ledger.New(store), Queue: sent, Clock: Clock{Now: func() time.Time { return noon }}}, sent
}

func TestAnEvaluationIsQueuedUnlessOneAlreadyServes(t *testing.T) {
	within := func(ledger.Table) (earliest, latest time.Time) {
		return noon.Add(2 * time.Second), noon.Add(10 * time.Second)
	}
	for _, c := range []struct {
		name   string
		queued time.Time
		sent   []time.Duration
	}{
		{"none is queued", time.Time{}, []time.Duration{10 * time.Second}},
		{"one is due too soon to see the commit", noon.Add(time.Second), []time.Duration{10 * time.Second}},
		{"one is due in time", noon.Add(5 * time.Second), nil},
		{"one is due too late", noon.Add(time.Minute), []time.Duration{10 * time.Second}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, sent := newFlow(t)
			require.NoError(t, f.Ledger.Table("db.t").Set(t.Context(), ledger.Table{Queued: c.queued}))
			for range 3 { // a burst of commits
				require.NoError(t, f.Evaluate(t.Context(), "db.t", OnCommit, within))
			}
			require.Equal(t, c.sent, sent.delays)
		})
	}
}

func TestAnEvaluationThatCouldNotBeSentIsSentByTheRetry(t *testing.T) {
	f, sent := newFlow(t)
	sent.failure = errors.New("outage")
	require.ErrorIs(t, f.EvaluateAt(t.Context(), "db.t", OnFollowUp, noon), sent.failure)
	sent.failure = nil
	require.NoError(t, f.EvaluateAt(t.Context(), "db.t", OnFollowUp, noon))
	require.Len(t, sent.delays, 1)
}

func TestAnEvaluationBeyondAQueuesReachIsLeftToTheSweep(t *testing.T) {
	f, sent := newFlow(t)
	require.NoError(t, f.EvaluateAt(t.Context(), "db.t", OnFollowUp, noon.Add(queue.MaxDelay+time.Second)))
	require.NoError(t, f.EvaluateAt(t.Context(), "db.t", OnFollowUp, noon.Add(queue.MaxDelay)))
	require.Equal(t, []time.Duration{queue.MaxDelay}, sent.delays)
}

func TestSubmit(t *testing.T) {
	type earlier = map[job.Kind]ledger.Submission
	for _, c := range []struct {
		name    string
		record  ledger.Table
		paused  bool
		outage  bool
		stored  bool
		message string
	}{
		{name: "stores the task and asks for an evaluation", stored: true},
		{name: "even if one is queued", record: ledger.Table{Queued: noon}, stored: true},
		{name: "beside another task", record: ledger.Table{Submitted: earlier{job.Expiry: {ID: "a"}}}, stored: true},
		{name: "in the place of one that has ended", record: ledger.Table{Submitted: earlier{job.Compaction: {ID: "a", Done: true}}}, stored: true},
		{name: "but not of one that is open", record: ledger.Table{Submitted: earlier{job.Compaction: {ID: "a"}}}, message: "asked for already"},
		{name: "nor on a paused table", paused: true, message: "db.t is paused"},
		{name: "and keeps it if the queue is down", outage: true, stored: true, message: "the next sweep will start it"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, sent := newFlow(t)
			require.NoError(t, f.Ledger.Table("db.t").Set(t.Context(), c.record))
			_, err := f.Ledger.SetPaused(t.Context(), "db", c.paused, noon)
			require.NoError(t, err)
			if c.outage {
				sent.failure = errors.New("outage")
			}

			id, err := f.Submit(t.Context(), "db.t", job.Compaction, ledger.Submission{})
			if c.message == "" {
				require.NoError(t, err)
				require.Len(t, sent.delays, 1)
			} else {
				require.ErrorContains(t, err, c.message)
			}
			record, err := f.Ledger.Table("db.t").Get(t.Context())
			require.NoError(t, err)
			require.Equal(t, c.stored, id != "" && record.Submitted[job.Compaction].ID == id)
		})
	}
}
