package evaluate

import (
	"context"
	"errors"
	"time"

	"sinter/shared/advice"
	"sinter/shared/due"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/policy"
)

// startWithin keeps a forgotten task from surprising someone.
const startWithin = 6 * time.Hour

// advance starts the next round of a task that a person submitted, or ends the submission.
// While its job or a rival's runs it does nothing: the end of that job asks for another evaluation. So does the end of a pause.
func (h Handler) advance(ctx context.Context, t ledger.Table, kind job.Kind) error {
	if paused, err := h.Ledger.Paused(ctx, t.Name); paused != "" || err != nil {
		return err
	}
	s := t.Submitted[kind]
	if n := len(s.Jobs); n > 0 {
		if t.Task(kind).Active == s.Jobs[n-1] {
			return nil
		}
		last, err := h.Ledger.Job(t.Name, s.Jobs[n-1]).Get(ctx)
		if err != nil {
			return err
		}
		if !s.Order.Continues(last) {
			return h.endSubmission(ctx, t, kind)
		}
	}
	v := visit{Handler: h, Request: Request{Table: t.Name, Trigger: s.Trigger, Mode: due.Manual, Order: s.Order}, submission: &s, before: t}
	if err := v.evaluate(ctx, []job.Kind{kind}); !errors.Is(err, ErrBusy) {
		return err
	}
	return nil
}

func (h Handler) endSubmission(ctx context.Context, read ledger.Table, kind job.Kind) error {
	_, err := h.Ledger.Table(read.Name).Update(ctx, func(t *ledger.Table) error {
		s := t.Submitted[kind]
		if !s.Same(read.Submitted[kind]) {
			return ledger.ErrKeep
		}
		s.Done = true
		t.Submit(kind, s)
		return nil
	})
	return err
}

// checkSubmission refuses a task that is no longer the one that was agreed to.
func (e *evaluation) checkSubmission(p policy.Policy) error {
	switch s := e.submission; {
	case s == nil:
	case s.TableUUID != e.record.UUID:
		return errors.New("the table was dropped and created again after the task was asked for")
	case s.Effect != "" && s.Effect != advice.Effect(e.Kind, p, s.Order):
		return errors.New("the table's policy changed after the task was asked for; ask again")
	case len(s.Jobs) == 0 && e.now.Sub(s.Order.Began) > startWithin:
		return errors.New("the task did not start within 6 hours; ask again")
	}
	return nil
}

// answer records in the submission what this round came to.
func (e *evaluation) answer(t *ledger.Table) {
	s := *e.submission
	if len(s.Jobs) == 0 || e.Decision.Verdict == ledger.Blocked {
		s.Decision, s.Cutoff = e.Decision, e.Cutoff
	}
	s.Done = e.Job.ID == ""
	if !s.Done {
		s.Jobs = append(s.Jobs[:len(s.Jobs):len(s.Jobs)], e.Job.ID)
	}
	t.Submit(e.Kind, s)
}
