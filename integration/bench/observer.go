package main

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"sinter/shared/names"
	"sinter/shared/queue"
	"sinter/shared/usage"
)

// request is a kind of call that costs money on AWS.
type request int

const (
	storageRead request = iota
	storageWrite
	workRead
	workWrite
	catalogCall
	message
	stateRead
	stateWrite
)

var requestNames = [...]string{
	storageRead: "Table storage: GET, HEAD", storageWrite: "Table storage: PUT, LIST, DELETE",
	workRead: "Work area: reads", workWrite: "Work area: writes, listings, deletions",
	catalogCall: "Catalog calls", message: "Queue messages", stateRead: "State reads", stateWrite: "State writes",
}

type requestCounts [len(requestNames)]int64

// observer stands between a host and all that it calls.
type observer struct {
	mu sync.Mutex
	// unsettled counts the messages that were sent and are not done.
	unsettled int
	observed
}

type observed struct {
	burstResult
	firstEvent map[names.Table]time.Time
	committed  map[names.Table]bool
	// queuedAt is how many busy chunks had started when a quiet table's chunk was sent.
	queuedAt map[names.Table]int
}

func newObserver() *observer {
	o := &observer{}
	o.reset()
	return o
}

func (o *observer) locked(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
}

func (o *observer) reset() {
	o.locked(func() {
		o.observed = observed{firstEvent: map[names.Table]time.Time{}, committed: map[names.Table]bool{}, queuedAt: map[names.Table]int{}}
	})
}

func (o *observer) result() (r burstResult) {
	o.locked(func() { r = o.burstResult })
	return r
}

type intakeKey struct{}

// intake books all that the webhook does to the taking of events.
func (o *observer) intake(webhook http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, meter := usage.Start(context.WithValue(r.Context(), intakeKey{}, true))
		webhook.ServeHTTP(w, r.WithContext(ctx))
		// The S3 server cannot tell who asks, and has booked these to maintenance.
		used := meter.Read(0)
		o.locked(func() {
			for kind, n := range map[request]int64{storageRead: used.Reads, storageWrite: used.Writes} {
				o.Intake[kind], o.Work[kind] = o.Intake[kind]+n, o.Work[kind]-n
			}
		})
	})
}

func (o *observer) count(ctx context.Context, kind request) {
	o.locked(func() {
		if ctx.Value(intakeKey{}) != nil {
			o.Intake[kind]++
		} else {
			o.Work[kind]++
		}
	})
}

func (o *observer) posted(table names.Table) {
	o.locked(func() {
		if o.firstEvent[table].IsZero() {
			o.firstEvent[table] = time.Now()
		}
	})
}

func (o *observer) sent(to queue.Name, m queue.Message) {
	o.locked(func() {
		o.unsettled++
		if to == queue.Compact {
			o.queuedAt[m.Table] = o.BusyChunks
		}
	})
}

func (o *observer) chunkStarted(table names.Table) {
	o.locked(func() {
		if isBusy(table) {
			o.BusyChunks++
		} else {
			o.Ahead = append(o.Ahead, o.BusyChunks-o.queuedAt[table])
		}
	})
}

func (o *observer) landed(table names.Table) {
	o.locked(func() {
		switch wait := time.Since(o.firstEvent[table]); {
		case o.committed[table]:
		case isBusy(table):
			o.Busy = append(o.Busy, wait)
		default:
			o.Quiet = append(o.Quiet, wait)
		}
		o.committed[table] = true
	})
}

// awaitRest waits until every message is done. A handler sends its messages before its own is.
func (o *observer) awaitRest() error {
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		var left int
		switch o.locked(func() { left = o.unsettled }); {
		case left == 0:
			return nil
		case time.Since(began) > burstPatience:
			return fmt.Errorf("%d messages are left after %s", left, burstPatience)
		}
	}
}
