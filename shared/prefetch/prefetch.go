// Package prefetch hides the latency of storage behind an ordered loop, or behind other requests.
package prefetch

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"runtime/debug"
	"sync"
)

// Ordered runs fetch on up to about ahead items at once, and yields the results
// in the items' order. If ctx ends it stops early, so the caller checks ctx
// before it trusts that it saw every item.
// A panic in items or fetch is raised in the loop, where it can be recovered.
func Ordered[In, Out any](ctx context.Context, items iter.Seq[In], ahead int, fetch func(In) Out) iter.Seq[Out] {
	return Gated(ctx, func(context.Context) iter.Seq[In] { return items }, ahead, fetch)
}

// Gated is Ordered for items that may wait, as for memory that the loop frees.
// Their context ends with the loop, however that ends.
func Gated[In, Out any](ctx context.Context, items func(context.Context) iter.Seq[In], ahead int, fetch func(In) Out) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		ctx, stop := context.WithCancel(ctx)
		results := make(chan chan func() Out, ahead)
		defer func() {
			stop()
			for range results { // items must have stopped before the caller goes on
				continue
			}
		}()
		var crash string // read only once results is closed
		go func() {
			defer close(results)
			defer catch(&crash)
			for item := range items(ctx) {
				if ctx.Err() != nil {
					return
				}
				result := make(chan func() Out, 1)
				select {
				case results <- result:
					go func() { result <- settle(fetch, item) }()
				case <-ctx.Done():
					return
				}
			}
		}()
		for result := range results {
			if !yield((<-result)()) {
				return
			}
		}
		if crash != "" {
			panic(crash)
		}
	}
}

// Together makes some calls at the same time, waits for all, and returns the error of the first that has one.
// A panic in a call is raised here.
func Together(calls ...func() error) error {
	outcomes := make([]func() error, len(calls))
	var running sync.WaitGroup
	for i, call := range calls {
		running.Go(func() { outcomes[i] = settle(func(call func() error) error { return call() }, call) })
	}
	running.Wait()
	var first error
	for _, outcome := range outcomes {
		first = cmp.Or(first, outcome())
	}
	return first
}

// catch is deferred, and describes a panic with the stack of its own goroutine.
func catch(crash *string) {
	if cause := recover(); cause != nil {
		*crash = fmt.Sprintf("%v\n%s", cause, debug.Stack())
	}
}

// settle runs fetch, and returns a function that ends as it did.
func settle[In, Out any](fetch func(In) Out, item In) (outcome func() Out) {
	var crash string
	outcome = func() Out { panic(crash) }
	defer catch(&crash)
	out := fetch(item)
	return func() Out { return out }
}
