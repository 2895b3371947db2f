package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/infra/local/sample"
	"sinter/shared/due"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/policy"
)

const (
	racedRows = 1_000_000
	raceFor   = time.Minute
	// Each commit touches this many rows. The upserter has the even keys, and the deleter the odd ones.
	rowsPerCommit = 200
	gone          = -1
)

// raced is how a race went.
type raced struct {
	Upserts, Deletes               int
	Chunks, Committed, CarriedOver int
	MostDataFiles, MostDeleteFiles int
}

// benchWriters compacts round after round while one writer upserts and another deletes by position, each every second.
func benchWriters(options) error {
	fmt.Println("Writers\n\n| Version | Upserts | Deletes | Chunks | Committed | Rounds that carried deletes over | Most data files | Most delete files |\n|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, version := range []string{"2", "3"} {
		var r raced
		err := inFolder(func(folder string) error {
			_, err := measure(&r, os.Args[0], "race", folder, version)
			return err
		})
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %d | %d | %d | %.0f%% | %d | %d | %d |\n", version, r.Upserts, r.Deletes, r.Chunks,
			100*float64(r.Committed)/float64(r.Chunks), r.CarriedOver, r.MostDataFiles, r.MostDeleteFiles)
	}
	return nil
}

func race(ctx context.Context, args []string) error {
	p := createPairs(ctx, must(sample.OpenLake(args[1], nil)), iceberg.Properties{
		"format-version": args[2], "write.delete.mode": "merge-on-read", string(policy.WrittenEnable): "enable",
		// Each of these would keep compaction away from such writers for longer than the race.
		string(policy.GiveWay): "disable", string(policy.SizeTiers): "disable", string(policy.ConvertDeletes): "disable",
	})
	keys, model := make([]int64, racedRows), make([]int64, racedRows)
	for i := range keys {
		keys[i] = int64(i)
	}
	p.commit(ctx, nil, keys, model)

	var r raced
	var writers sync.WaitGroup
	end := time.Now().Add(raceFor)
	everySecond := func(parity int64, commits *int, write func(keys []int64)) {
		for tick := time.Tick(time.Second); (<-tick).Before(end); *commits++ {
			keys, first := make([]int64, rowsPerCommit), rand.Int64N(racedRows/2)
			for i := range keys {
				keys[i] = (first+int64(i)*2477)%(racedRows/2)*2 + parity
			}
			write(keys)
		}
	}
	writers.Go(func() {
		everySecond(0, &r.Upserts, func(keys []int64) {
			var values []int64
			for _, key := range keys {
				model[key]++
				values = append(values, model[key])
			}
			p.commit(ctx, keys, keys, values)
			data, deletes := p.files(ctx)
			r.MostDataFiles, r.MostDeleteFiles = max(r.MostDataFiles, data), max(r.MostDeleteFiles, deletes)
		})
	})
	writers.Go(func() {
		everySecond(1, &r.Deletes, func(keys []int64) {
			for _, key := range keys {
				model[key] = gone
			}
			must(0, p.Change(ctx, func(tx *table.Transaction) error {
				return tx.Delete(ctx, iceberg.IsIn(iceberg.Reference("key"), keys...), nil)
			}))
		})
	})
	r.compactUntil(ctx, args[1], end)
	writers.Wait()
	if r.CarriedOver == 0 {
		return fmt.Errorf("none of %d chunks carried deletes over, so the race shows nothing", r.Chunks)
	}

	var wrong int
	p.each(ctx, func(key, value int64) {
		if model[key] != value {
			wrong++
		}
		model[key] = gone
	})
	for _, value := range model {
		if value != gone {
			wrong++
		}
	}
	if wrong > 0 {
		return fmt.Errorf("%d rows differ from the model", wrong)
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}

func (r *raced) compactUntil(ctx context.Context, folder string, end time.Time) {
	f, stop := startFunctions(ctx, openCatalog(ctx, folder), folder, time.Minute)
	defer stop()
	f.chunkDelay = 2 * time.Second // so that every chunk meets both writers, as a large one would
	for ; time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		for _, j := range must(f.Attend(ctx, job.Compaction, evaluate.Request{Table: tableName, Mode: due.Pass}, func(string) {})).Jobs {
			r.Chunks, r.Committed = r.Chunks+len(j.Chunks), r.Committed+j.Count(job.Committed)
			if j.DeleteFiles.Added > 0 && j.Chunks[0].Before.Count > 0 {
				r.CarriedOver++
			}
		}
	}
}
