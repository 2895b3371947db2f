// Command demo streams commits into two tables on an embedded S3 server. sinter
// maintains one of them, driven by bucket notifications, and the demo compares the two.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"sinter/infra/local/embedded"
	"sinter/infra/local/sample"
	"sinter/infra/sinter/host"
	"sinter/shared/catalog/icecatalog"
	"sinter/shared/due"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/policy"
)

const (
	rowsPerCommit = 1000
	debounce      = time.Second
)

func main() {
	if err := run(context.Background(), os.Stdout, 200); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, commits int) error {
	folder, err := os.MkdirTemp("", "sinter-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	s3, err := embedded.StartS3("warehouse")
	if err != nil {
		return err
	}
	defer s3.Close()
	props := s3.Properties()
	props["warehouse"] = "s3://warehouse"
	lake, err := sample.OpenLake(folder, props)
	if err != nil {
		return err
	}
	defer lake.Close()

	h, stop, err := startSinter(ctx, lake, folder, s3)
	if err != nil {
		return err
	}
	defer stop()
	neglected, err := lake.Create(ctx, "shop.neglected", &sample.ByRegion, nil)
	if err != nil {
		return err
	}
	maintained, err := lake.Create(ctx, "shop.maintained", &sample.ByRegion, map[string]string{
		string(policy.WrittenEnable): "enable", string(policy.CowCompact): "enable", string(policy.CompactInterval): "0",
	})
	if err != nil {
		return err
	}

	fmt.Fprintf(out, "Streaming the same %d commits into two tables of 4 partitions. Policy enables sinter on one.\n\n", commits)
	for i := 1; i <= commits; i++ {
		if err := errors.Join(neglected.Append(ctx, 1, rowsPerCommit), maintained.Append(ctx, 1, rowsPerCommit)); err != nil {
			return err
		}
		if i%max(commits/5, 1) == 0 {
			files, err := maintained.Files(ctx)
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "  after %3d commits: %3d files written, %3d in the maintained table\n", i, 4*i, len(files))
		}
	}
	if err := awaitQuiet(ctx, h.Ledger.Table(maintained.Name)); err != nil {
		return err
	}
	files, err := maintained.Files(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "  at rest: %d files. Policy would merge those after a quiet hour, and expire snapshots after two days; doing both now\n", len(files))
	if err := cleanUp(ctx, h, maintained); err != nil {
		return err
	}
	return compare(ctx, out, h.Catalog, neglected, maintained)
}

// startSinter does what `sinter serve` does, but sweeps only when an event asks it to.
func startSinter(ctx context.Context, lake *sample.Lake, folder string, s3 *embedded.S3) (_ *host.Host, stop func(), _ error) {
	c, err := icecatalog.Open(ctx, lake.Config)
	if err != nil {
		return nil, nil, err
	}
	file, err := host.OpenStateFile(ctx, filepath.Join(folder, "state.db"))
	if err != nil {
		return nil, nil, err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	h := host.New(host.Config{Catalog: c, Ledger: ledger.New(file), Queue: file.Queue, Work: file.Work, Log: log, Workers: runtime.GOMAXPROCS(0), Recheck: time.Hour})
	stopHost := h.Start(ctx)
	webhook := httptest.NewServer(h.Webhook("", debounce))
	s3.Notify(webhook.URL + "/events")
	return h, func() {
		webhook.Close()
		stopHost()
		_ = errors.Join(file.Close(), c.Close())
	}, nil
}

// awaitQuiet returns once the latest event has been evaluated and found nothing to do.
func awaitQuiet(ctx context.Context, record ledger.Record[ledger.Table]) error {
	written := time.Now()
	for time.Since(written) < 2*time.Minute {
		t, err := record.Get(ctx)
		if err != nil {
			return err
		}
		if t.Compaction.Decision.Verdict == ledger.Skip && t.Evaluated.After(written) && !t.Queued.After(t.Evaluated) {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
	return errors.New("sinter did not come to rest")
}

// cleanUp does what `sinter compact --option min-input-files=2`, `sinter manifests` and `sinter expire --older-than 0s --retain-last 1` do.
func cleanUp(ctx context.Context, h *host.Host, t *sample.Table) error {
	for _, kind := range []job.Kind{job.Compaction, job.Manifests, job.Expiry} {
		order := job.Order{Options: map[string]string{"min-input-files": "2"}, OlderThan: time.Now(), RetainLast: 1, Grace: new(time.Duration(0))}
		request := evaluate.Request{Table: t.Name, Mode: due.Manual, Order: order}
		report, err := h.Attend(ctx, kind, request, func(string) {})
		if err != nil {
			return err
		}
		for _, j := range append(report.Jobs, report.Purges...) {
			if j.Status != job.Succeeded {
				return fmt.Errorf("%s %s: %v", j.Kind, j.Status, j.Notes())
			}
		}
	}
	return nil
}
