package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"sinter/infra/local/sample"
	"sinter/infra/sinter/host"
	"sinter/shared/catalog"
	"sinter/shared/catalog/icecatalog"
	"sinter/shared/due"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/queue"
)

// invocations is how the calls of the handlers went.
type invocations struct {
	Count, Late int
	Longest     time.Duration
}

// functions runs the handlers in this process, each call under a deadline as on Lambda.
type functions struct {
	*host.Host
	// chunkDelay holds up each compaction chunk.
	chunkDelay time.Duration
	mu         sync.Mutex
	invocations
}

func openCatalog(ctx context.Context, folder string) catalog.Catalog {
	lake := must(sample.OpenLake(folder, nil))
	defer lake.Close()
	return must(icecatalog.Open(ctx, lake.Config))
}

func startFunctions(ctx context.Context, c catalog.Catalog, folder string, deadline time.Duration) (_ *functions, stop func()) {
	f := &functions{}
	file := must(host.OpenStateFile(ctx, filepath.Join(must(os.MkdirTemp(folder, "state")), "state.db")))
	f.Host = host.New(host.Config{
		Catalog: c, Ledger: ledger.New(file), Queue: file.Queue, Work: file.Work, Workers: runtime.GOMAXPROCS(0),
		Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Invoke: func(name queue.Name, handle queue.Handler) queue.Handler {
			return func(ctx context.Context, m queue.Message) error {
				ctx, cancel := context.WithTimeout(ctx, deadline)
				defer cancel()
				defer f.count(time.Now(), deadline)
				if name == queue.Compact {
					time.Sleep(f.chunkDelay)
				}
				return handle(ctx, m)
			}
		},
	})
	return f, f.Start(ctx)
}

func (f *functions) count(began time.Time, deadline time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	took := time.Since(began)
	f.Count, f.Longest = f.Count+1, max(f.Longest, took)
	if took > deadline {
		f.Late++
	}
}

// do runs a task as its command would, and returns what was deleted.
func (f *functions) do(ctx context.Context, kind job.Kind) (deleted job.Amount) {
	request := evaluate.Request{Table: tableName, Mode: due.Manual, Order: job.Order{Grace: new(time.Duration(0))}}
	report := must(f.Attend(ctx, kind, request, func(string) {}))
	if len(report.Jobs) == 0 {
		panic(report.First.Decision.Reason)
	}
	for _, j := range slices.Concat(report.Jobs, report.Purges) {
		if j.Status != job.Succeeded {
			panic(fmt.Sprint(j.Kind, j.Status, j.Notes()))
		}
		if j.Kind == job.Purge {
			deleted = j.Found().Total()
		}
	}
	return deleted
}
