package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"sinter/infra/local/embedded"
	"sinter/infra/local/sample"
	"sinter/infra/sinter/host"
	"sinter/shared/catalog/icecatalog"
	"sinter/shared/flow"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/policy"
	"sinter/shared/queue"
)

const (
	busyPartitions = 16
	posters        = 8
	// burstPatience is only there to end a run whose handlers never come to rest.
	burstPatience = 20 * time.Minute
)

var byBucket = iceberg.NewPartitionSpec(iceberg.PartitionField{
	SourceIDs: []int{1}, FieldID: 1000, Name: "bucket", Transform: iceberg.BucketTransform{NumBuckets: busyPartitions},
})

// burstTable is a table of the burst, and what it held before maintenance.
type burstTable struct {
	*sample.Table
	busy  bool
	event string
	rows  sample.Rows
	files int
}

func isBusy(name names.Table) bool { return name.Database() == "busy" }

// burst registers empty tables with a host, fills them, posts their events, and waits for rest.
func burst(ctx context.Context, args []string) error {
	s3 := must(embedded.StartS3("lake"))
	defer s3.Close()
	props := s3.Properties()
	props["warehouse"] = "s3://lake"
	lake := must(sample.OpenLake(args[1], props))
	tables := make([]*burstTable, burstTables)
	for i := range tables {
		name, spec := names.NewTable("quiet", fmt.Sprint("t", i)), (*iceberg.PartitionSpec)(nil)
		if i < busyTables {
			name, spec = names.NewTable("busy", fmt.Sprint("t", i)), &byBucket
		}
		tables[i] = &burstTable{Table: must(lake.Create(ctx, name, spec, nil)), busy: isBusy(name)}
	}

	seen := newObserver()
	s3.Config.Handler = seen.storage(s3.Config.Handler)
	file := must(host.OpenStateFile(ctx, filepath.Join(args[1], "state.db")))
	file.Work.Store = countedWork{file.Work.Store, seen}
	h := host.New(host.Config{
		Catalog: countedCatalog{must(icecatalog.Open(ctx, lake.Config)), seen}, Ledger: ledger.New(countedState{file, seen}),
		Queue: countedQueue{file.Queue, seen}, Work: file.Work, Workers: runtime.GOMAXPROCS(0), Recheck: time.Hour,
		Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	defer h.Start(ctx)()
	// Without an interval between rounds, the evaluations that sinter's own commits cause fall within the run.
	// Clean-up follows its own intervals, and not events.
	settings := map[string]string{
		string(policy.WrittenEnable): "enable", string(policy.CowCompact): "enable", string(policy.CompactInterval): "0", string(policy.DeleteEnable): "disable",
	}
	err := errors.Join(h.Ledger.ChangePolicy(ctx, policy.FromCatalog, "", settings, nil, time.Now()), h.Send(ctx, queue.Sweep, queue.Message{}, 0), seen.awaitRest())
	err = errors.Join(err, inParallel(tables, runtime.GOMAXPROCS(0), func(t *burstTable) error { return t.fill(ctx) }))
	if err != nil {
		return err
	}

	webhook := h.Webhook("", flow.DefaultDebounce)
	ownEvents, posted := httptest.NewServer(webhook), httptest.NewServer(seen.intake(webhook))
	defer ownEvents.Close()
	defer posted.Close()
	s3.Notify(ownEvents.URL + "/events")
	seen.reset()
	began := time.Now()
	if err := post(tables, posted.URL+"/events", seen); err != nil {
		return err
	}
	posting := time.Since(began)
	if err := seen.awaitRest(); err != nil {
		return err
	}
	r := seen.result()
	r.Posting, r.Resting = posting, time.Since(began)
	if len(r.Quiet)+len(r.Busy) != burstTables {
		return fmt.Errorf("only %d tables got a commit", len(r.Quiet)+len(r.Busy))
	}
	for _, t := range tables {
		files := len(must(t.Files(ctx)))
		if rows := must(t.Rows(ctx)); rows != t.rows || files != map[bool]int{true: busyPartitions, false: 1}[t.busy] {
			return fmt.Errorf("%s had the rows %v in %d files, and now has %v in %d", t.Name, t.rows, t.files, rows, files)
		}
		r.FilesBefore, r.FilesAfter = r.FilesBefore+t.files, r.FilesAfter+files
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}

// fill gives a quiet table 6 files of 20 rows, and a busy one 640 files of 200.
func (t *burstTable) fill(ctx context.Context) error {
	commits := 2
	batches := 3
	rows := 20
	if t.busy {
		commits = 40
		batches = 1
		rows = 200 * busyPartitions
	}
	for range commits {
		if err := t.Append(ctx, batches, rows); err != nil {
			return err
		}
	}
	key := strings.TrimPrefix(must(t.Load(ctx)).MetadataLocation(), "s3://lake/")
	t.event = fmt.Sprintf(`{"Records":[{"eventName":"ObjectCreated:Put","s3":{"bucket":{"name":"lake"},"object":{"key":%q}}}]}`, url.QueryEscape(key))
	t.rows, t.files = must(t.Rows(ctx)), len(must(t.Files(ctx)))
	return nil
}

// post sends the events one to a request, shuffled, as fast as the webhook takes them.
func post(tables []*burstTable, address string, seen *observer) error {
	var events []*burstTable
	for _, t := range tables {
		for range map[bool]int{true: busyEvents, false: quietEvents}[t.busy] {
			events = append(events, t)
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: posters, DisableCompression: true}}
	return inParallel(events, posters, func(t *burstTable) error {
		seen.posted(t.Name)
		response, err := client.Post(address, "application/json", strings.NewReader(t.event))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if err == nil && response.StatusCode != http.StatusOK {
			err = fmt.Errorf("the webhook answered %s: %s", response.Status, answer)
		}
		return err
	})
}

func inParallel(tables []*burstTable, workers int, do func(*burstTable) error) error {
	var group errgroup.Group
	group.SetLimit(workers)
	for _, t := range tables {
		group.Go(func() error { return do(t) })
	}
	return group.Wait()
}
