package merge

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// ErrCrashed is a panic in the engine. One that came of reading a file is inside an *InputError.
var ErrCrashed = errors.New("the Parquet engine crashed")

// eachColumn spreads work over the cores.
func eachColumn(ctx context.Context, columns int, work func(i int) error) error {
	return spread(ctx, runtime.GOMAXPROCS(0), columns, work)
}

func spread(ctx context.Context, atOnce, items int, work func(i int) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(atOnce)
	for i := range items {
		workers.Go(func() (err error) {
			defer recoverInto(&err)
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(i)
		})
	}
	return workers.Wait()
}

// recoverInto is deferred by every goroutine, or one file could end the whole process.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = crash(cause)
	}
}

func crash(cause any) error { return fmt.Errorf("%w: %v\n%s", ErrCrashed, cause, debug.Stack()) }
