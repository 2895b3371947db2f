package merge

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// eachColumn spreads work over the cores.
func eachColumn(ctx context.Context, columns int, work func(i int) error) error {
	return spread(ctx, runtime.GOMAXPROCS(0), columns, work)
}

// spread works on some items at once. It starts no more after an error, and returns the first.
func spread(ctx context.Context, atOnce, items int, work func(i int) error) error {
	return newCrew(min(atOnce, items)).run(ctx, items, work)
}

// crew is some workers, of which the caller is one. Each takes the next item when it is free, because
// a goroutine for each item costs a wake-up. One that finds none left does chores for the others.
type crew struct {
	workers int
	chores  chan func()
	// taken counts items, and free the workers that have no more.
	taken, free atomic.Int64
	failure     atomic.Pointer[error]
}

func newCrew(workers int) *crew {
	workers = max(workers, 1)
	return &crew{workers: workers, chores: make(chan func(), workers)}
}

// run may be called once. When it returns, every chore is done.
func (c *crew) run(ctx context.Context, items int, work func(i int) error) error {
	var others sync.WaitGroup
	for range c.workers - 1 {
		others.Go(func() { c.work(ctx, items, work) })
	}
	c.work(ctx, items, work)
	others.Wait()
	if err := c.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (c *crew) work(ctx context.Context, items int, work func(i int) error) {
	for c.failure.Load() == nil {
		i := int(c.taken.Add(1) - 1)
		if i >= items {
			break
		}
		c.attempt(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(i)
		})
	}
	if c.free.Add(1) == int64(c.workers) {
		close(c.chores)
	}
	for chore := range c.chores {
		c.attempt(func() error {
			chore()
			return nil
		})
	}
}

func (c *crew) attempt(step func() error) {
	var err error
	defer func() {
		if err != nil {
			c.failure.CompareAndSwap(nil, &err)
		}
	}()
	defer recoverInto(&err)
	err = step()
}

// Do is for the work on an item. It passes a chore to a free worker, or else does it now.
func (c *crew) Do(chore func()) {
	if c.free.Load() > 0 {
		select {
		case c.chores <- chore:
			return
		default:
		}
	}
	chore()
}
