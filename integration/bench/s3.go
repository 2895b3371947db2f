package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"sinter/infra/local/embedded"
	"sinter/infra/local/sample"
	"sinter/shared/usage"
)

const (
	addedLatency = 30 * time.Millisecond
	// lambdaBandwidth is in bytes a second. The last column lets a function take at least as long as its bytes do.
	lambdaBandwidth = 78e6
	// What S3 Tables charges for compaction, in dollars.
	managedPerGB, managedPerThousandFiles = 0.005, 0.002
)

// benchS3 compacts on an S3 server, with one core as a standard worker has, and prices that.
func benchS3(o options) error {
	fmt.Println("S3\n\n| Table | Wall s | With 30 ms a request | MiB | Reads | Writes | MB moved | Cost | Share of S3 Tables' price | At 78 MB/s |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, run := range [][]string{{"tiny"}, {"medium"}, {"medium", "--option=rewrite-all=true"}} {
		err := inFolder(func(folder string) error {
			child := exec.Command(os.Args[0], append([]string{"compact-on-s3", folder, run[0], o.sinter}, run[1:]...)...)
			child.Stdout, child.Stderr = os.Stdout, os.Stderr
			return child.Run()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// slowStore delays and counts the requests to a server.
type slowStore struct {
	http.Handler
	delay, reads, writes, bytes atomic.Int64
}

func startSlowS3(bucket string) (*embedded.S3, *slowStore) {
	s3 := must(embedded.StartS3(bucket))
	store := &slowStore{Handler: s3.Config.Handler}
	s3.Config.Handler = store
	return s3, store
}

type countedResponse struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (w countedResponse) Write(p []byte) (int, error) {
	w.bytes.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func (s *slowStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.bytes.Add(max(r.ContentLength, 0))
	if isRead(r) {
		s.reads.Add(1)
	} else {
		s.writes.Add(1)
	}
	time.Sleep(time.Duration(s.delay.Load()))
	s.Handler.ServeHTTP(countedResponse{w, &s.bytes}, r)
}

func compactOnS3(ctx context.Context, args []string) error {
	s3, store := startSlowS3("lake")
	defer s3.Close()
	props := s3.Properties()
	props["warehouse"] = "s3://lake"
	lake := must(sample.OpenLake(args[1], props))
	t := must(shapes[args[2]].create(ctx, lake, 1))
	rows := must(t.Rows(ctx))
	inputs := must(t.Files(ctx))
	pristine := must(t.Load(ctx)).MetadataLocation()
	command := []string{"env", "GOMAXPROCS=1", args[3], "--catalog", lake.Config.URI, "--state", filepath.Join(args[1], "state.db"), "compact", string(tableName)}
	command = append(command, args[4:]...)
	for key, value := range props {
		command = append(command, "--catalog-prop", key+"="+value)
	}

	var walls []float64
	var used usage.Usage
	var moved, peak float64
	for _, delay := range []time.Duration{0, addedLatency} {
		var costs []cost
		for range 3 {
			check(lake.Repoint(ctx, tableName, pristine))
			store.delay.Store(int64(delay))
			reads := store.reads.Load()
			writes := store.writes.Load()
			bytes := store.bytes.Load()
			costs = append(costs, must(measureApart(command...)))
			used, moved = usage.Usage{Reads: store.reads.Load() - reads, Writes: store.writes.Load() - writes}, float64(store.bytes.Load()-bytes)
			store.delay.Store(0)
		}
		walls, peak = append(walls, median(costs)[1]), median(costs)[2]
		if must(t.Rows(ctx)) != rows || len(must(t.Files(ctx))) >= len(inputs) {
			return fmt.Errorf("the %s table lost rows, or was not compacted", args[2])
		}
	}
	price := func(seconds float64) float64 {
		used.GBSeconds = seconds * usage.OneCore / 1024
		return usage.ListPrices.Cost(used)
	}
	managed := managedPerThousandFiles * float64(len(inputs)) / 1000
	for _, file := range inputs {
		managed += managedPerGB * float64(file.FileSizeBytes()) / (1 << 30)
	}
	fmt.Printf("| %s | %.2f | %.2f | %.0f | %d | %d | %.0f | %s | %.0f%% | %.0f%% |\n", strings.Join(slices.Concat(args[2:3], args[4:]), " "), walls[0], walls[1], peak, used.Reads, used.Writes, moved/1e6,
		usage.Dollars(price(walls[1])), 100*price(walls[1])/managed, 100*price(max(walls[1], moved/lambdaBandwidth))/managed)
	return nil
}
