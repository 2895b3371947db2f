package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"sinter/integration/simulation/memory"
	"sinter/shared/flow"
	"sinter/shared/flow/jobs"
	"sinter/shared/flow/stages"
	"sinter/shared/handlers/commit"
	"sinter/shared/handlers/compact"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/handlers/oncommit"
	"sinter/shared/handlers/sweep"
	"sinter/shared/ledger"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/work"
)

// The simulated time that a message waits for its handler to end.
var latencies = map[queue.Name]time.Duration{queue.Compact: 15 * time.Second, queue.Commit: 2 * time.Second}

// service is the real handlers, with the clock for a queue.
type service struct {
	ctx      context.Context
	clock    *clock
	figures  *figures
	handlers map[queue.Name]queue.Handler
}

func startSinter(ctx context.Context, v view, r rule, f *figures) error {
	s := &service{ctx: ctx, clock: v.clock, figures: f}
	runner := jobs.Runner{Work: work.Area{Store: v.files, Folder: "s3://work"}, Flow: flow.Flow{
		Ledger: ledger.New(memory.NewState()),
		Queue:  s,
		Log:    slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
		Clock:  flow.Clock{Now: func() time.Time { return v.clock.now }},
	}}
	s.handlers = map[queue.Name]queue.Handler{
		queue.Sweep:    sweep.Handler{Runner: runner, Catalog: v, Recheck: time.Hour}.Handle,
		queue.Evaluate: evaluate.Handler{Runner: runner, Catalog: v}.Handle,
		queue.Compact:  compact.Handler{Runner: runner, Storage: v.Storage}.Handle,
		queue.Commit:   commit.Handler{Runner: stages.Runner{Runner: runner, Catalog: v}}.Handle,
	}
	v.announce = func(file string) error {
		event := fmt.Appendf(nil, `{"Records":[{"eventName":"ObjectCreated:Put","s3":{"bucket":{"name":"lake"},"object":{"key":%q}}}]}`,
			strings.TrimPrefix(file, "s3://lake/"))
		return oncommit.Handler{Flow: runner.Flow, Debounce: flow.DefaultDebounce}.Handle(ctx, event)
	}
	v.clock.every(0, 15*time.Minute, func() error { return s.Send(ctx, queue.Sweep, queue.Message{}, 0) })

	set := map[string]string{string(policy.WrittenEnable): "enable", string(policy.CowCompact): "enable", string(policy.DeleteEnable): "disable"}
	for key, value := range r.policy {
		set[string(key)] = value
	}
	return runner.Ledger.ChangePolicy(ctx, policy.FromCatalog, "", set, nil, v.clock.now)
}

// Send implements queue.Sender.
func (s *service) Send(_ context.Context, to queue.Name, m queue.Message, delay time.Duration) error {
	s.clock.after(delay+latencies[to], func() error {
		return s.figures.time(to == queue.Compact, func() error { return s.handlers[to](s.ctx, m) })
	})
	return nil
}
