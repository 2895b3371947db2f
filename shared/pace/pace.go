// Package pace keeps listing and deleting gentle on the store. All workers
// share one cap on requests, and all pause when the store is overloaded.
package pace

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"sinter/shared/ledger"
	"sinter/shared/objects"
	"sinter/shared/pace/clock"
)

const (
	firstPause = time.Second
	maxPause   = 30 * time.Second
	// maxTries is how often one request meets an overloaded store before its step fails.
	maxTries = 6
	// lookEvery is how often a worker without a cap looks for a pause.
	lookEvery = time.Second
)

// Pacer spaces the requests of one worker.
type Pacer struct {
	Record ledger.Record[ledger.Pace]
	// PerSecond is the cap across all workers; 0 means none.
	PerSecond int
	clock.Clock

	mu sync.Mutex
	// turns are the times at which this worker may make its next requests.
	turns []time.Time
	// Without a cap, looked is when this worker last looked for a pause, and resume when that ends.
	looked time.Time
	resume time.Time
}

// Do makes a request in its turn, and again after a pause if the store is overloaded.
func (p *Pacer) Do(ctx context.Context, request func() error) error {
	for try := 1; ; try++ {
		if err := p.wait(ctx); err != nil {
			return err
		}
		err := request()
		if !errors.Is(err, objects.ErrBusy) || try == maxTries {
			return err
		}
		if err := p.pause(ctx); err != nil {
			return err
		}
	}
}

// List paces a listing, and takes it up again where an overloaded store ended it.
// start returns the listing that follows a location, or all of it for "".
func (p *Pacer) List(ctx context.Context, start func(after string) objects.Pages) objects.Pages {
	return func(yield func([]objects.Object, error) bool) {
		var after string
		for finished := false; !finished; {
			err := p.Do(ctx, func() error {
				progressed := false
				for page, err := range start(after) {
					if errors.Is(err, objects.ErrBusy) && progressed {
						return p.pause(ctx) // and start again with all tries
					}
					if err != nil {
						return err
					}
					if len(page) > 0 && page[0].Upload == "" { // a listing of uploads can only start over
						after = page[len(page)-1].Location
						progressed = true
					}
					if !yield(page, nil) {
						break
					}
					if err := p.wait(ctx); err != nil {
						return err
					}
				}
				finished = true
				return nil
			})
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

func (p *Pacer) wait(ctx context.Context) error {
	turn, err := p.nextTurn(ctx)
	if err != nil {
		return fmt.Errorf("keep to the shared request rate: %w", err)
	}
	if wait := turn.Sub(p.Now()); wait > 0 {
		return p.Sleep(ctx, wait)
	}
	return nil
}

// nextTurn returns when this worker may make its next request.
func (p *Pacer) nextTurn(ctx context.Context) (time.Time, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.Now()
	if p.PerSecond == 0 {
		return p.endOfPause(ctx, now)
	}
	gap := time.Second / time.Duration(p.PerSecond)
	// A turn that has passed unused is lost, or saved ones would make a burst.
	for len(p.turns) > 0 && now.Sub(p.turns[0]) > gap {
		p.turns = p.turns[1:]
	}
	if len(p.turns) == 0 {
		if err := p.reserveTurns(ctx, now, gap); err != nil {
			return time.Time{}, err
		}
	}
	turn := p.turns[0]
	p.turns = p.turns[1:]
	return turn, nil
}

// endOfPause returns when the latest pause ends, which is mostly in the past.
func (p *Pacer) endOfPause(ctx context.Context, now time.Time) (time.Time, error) {
	if now.Sub(p.looked) < lookEvery {
		return p.resume, nil
	}
	shared, err := p.Record.Get(ctx)
	p.looked = now
	p.resume = shared.Resume
	return p.resume, err
}

// reserveTurns takes the next free turns. Taking a tenth of a second at a time bounds the writes to the record.
func (p *Pacer) reserveTurns(ctx context.Context, now time.Time, gap time.Duration) error {
	_, err := p.Record.Update(ctx, func(shared *ledger.Pace) error {
		p.turns = nil
		shared.Free = latest(shared.Free, shared.Resume, now)
		for range max(p.PerSecond/10, 1) {
			p.turns = append(p.turns, shared.Free)
			shared.Free = shared.Free.Add(gap)
		}
		return nil
	})
	return err
}

// pause stops all workers for a while. The pause doubles for as long as the store stays overloaded.
func (p *Pacer) pause(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.Now()
	shared, err := p.Record.Update(ctx, func(shared *ledger.Pace) error {
		if shared.Resume.After(now) {
			return ledger.ErrKeep
		}
		if now.Sub(shared.Resume) > maxPause {
			shared.Pause = 0
		}
		shared.Pause = min(max(2*shared.Pause, firstPause), maxPause)
		shared.Resume = now.Add(shared.Pause)
		return nil
	})
	// Workers resume at different moments, or they would overload it again together.
	p.turns = nil
	p.looked = now
	p.resume = shared.Resume.Add(rand.N(firstPause / 2))
	if err != nil {
		return fmt.Errorf("slow down for an overloaded store: %w", err)
	}
	return nil
}

func latest(first time.Time, others ...time.Time) time.Time {
	for _, t := range others {
		if t.After(first) {
			first = t
		}
	}
	return first
}
