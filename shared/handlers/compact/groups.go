package compact

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sinter/shared/job"
	"sinter/shared/merge"
	"sinter/shared/objects"
	"sinter/shared/queue"
	"sinter/shared/rewrite"
	"sinter/shared/work"
)

const (
	groupTries = 3
	retryDelay = 2 * time.Second
	// maxWasted is how long an attempt goes on meeting failures. An outage must not look like a chunk that is too large.
	maxWasted = time.Minute
)

// attempt is one worker's try at a chunk.
type attempt struct {
	Handler
	queue.Message
	owner string
	store objects.Store
	// runs counts the file groups that were started, and wasted is the time of those that failed.
	runs   int
	wasted time.Duration
}

// ran is a file group that has been run, well or not.
type ran struct {
	plan work.Plan
	rewrite.Outcome
	err error
}

func (a *attempt) name() string { return fmt.Sprintf("%s-%d-%s", a.Job, a.Chunk, a.owner) }

// runGroups runs file groups one after another. Those that fail among others that do not are tried again here.
// An error is one for the whole chunk, which the job tries again or splits.
func (a *attempt) runGroups(ctx context.Context, plans []work.Plan) (done, failed []ran, _ error) {
	for try := 1; ; try++ {
		failed = nil
		for _, plan := range plans {
			if a.wasted > maxWasted && len(failed) > 0 {
				failed = append(failed, ran{plan: plan, err: failed[0].err})
				continue
			}
			g := a.runGroup(ctx, plan)
			switch {
			case g.err == nil:
				done = append(done, g)
			case errors.Is(g.err, merge.ErrCrashed):
				return nil, nil, job.Overload(g.err.Error())
			case ctx.Err() != nil:
				return nil, nil, g.err
			default:
				failed = append(failed, g)
			}
		}
		if len(done) == 0 {
			return nil, nil, failed[0].err
		}
		if len(failed) == 0 || try == groupTries || a.wasted > maxWasted {
			return done, failed, nil
		}
		if err := a.Sleep(ctx, time.Duration(try)*retryDelay); err != nil {
			return nil, nil, err
		}
		plans = nil
		for _, g := range failed {
			plans = append(plans, g.plan)
		}
	}
}

func (a *attempt) runGroup(ctx context.Context, plan work.Plan) ran {
	// The attempt and the run are part of every name, so no file is ever overwritten.
	var run string
	if a.runs > 0 {
		run = fmt.Sprint("g", a.runs)
	}
	a.runs++
	runner := rewrite.Runner{Store: a.store, Name: a.name() + run, Limits: a.Limits, Work: a.Work.Store, Shuffle: a.Work.Shuffle(a.Job, a.Chunk, a.owner+run)}
	began := a.Now()
	outcome, err := runner.Run(ctx, plan)
	if err != nil {
		a.wasted += a.Now().Sub(began)
	}
	return ran{plan, outcome, err}
}
