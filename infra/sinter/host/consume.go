package host

import (
	"context"
	"sync"
	"time"

	"sinter/shared/queue"
)

const (
	pollInterval = 250 * time.Millisecond
	// hideFor outlasts most steps. A longer one is delivered twice, which handlers allow for.
	hideFor = 15 * time.Minute
)

type consumer struct {
	handle queue.Handler
	// slots has room for as many messages as may be handled at once.
	slots chan struct{}
	wake  chan struct{}
}

// shift is the workers of one Start. They take messages until taking ends, and handle them until working does.
type shift struct {
	*Host
	taking, working context.Context
	running         sync.WaitGroup
}

// Start handles messages in the background, until ctx ends or stop is called. stop gives
// the running handlers the configured time to finish, interrupts them, and waits for them.
func (h *Host) Start(ctx context.Context) (stop func()) {
	taking, stopTaking := context.WithCancel(ctx)
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(taking, func() { time.AfterFunc(h.drain, interrupt) })
	s := &shift{Host: h, taking: taking, working: working}
	for name, c := range h.consumers {
		s.running.Go(func() { s.consume(name, c) })
	}
	return func() {
		stopTaking()
		s.running.Wait()
		interrupt()
	}
}

func (s *shift) consume(from queue.Name, c *consumer) {
	for wait := pollInterval; s.taking.Err() == nil; wait = min(2*wait, s.idlePoll) {
		for s.startNext(from, c) {
			wait = pollInterval
		}
		select {
		case <-s.taking.Done():
		case <-c.wake:
		case <-time.After(wait):
		}
	}
}

// startNext waits for a free slot, and reports whether there was a message for it.
func (s *shift) startNext(from queue.Name, c *consumer) bool {
	select {
	case c.slots <- struct{}{}:
	case <-s.taking.Done():
		return false
	}
	var delivery *queue.Delivery
	var err error
	if s.taking.Err() == nil { // once asked for, a message must arrive, or it would stay hidden
		delivery, err = s.queues.Receive(context.WithoutCancel(s.working), from, hideFor)
	}
	if delivery == nil {
		<-c.slots
		if err != nil && s.taking.Err() == nil {
			s.Log.Error("cannot receive", "queue", from, "error", err)
		}
		return false
	}
	s.running.Go(func() {
		defer func() { <-c.slots }()
		s.deliver(*delivery, c.handle)
	})
	return true
}

func (s *shift) deliver(d queue.Delivery, handle queue.Handler) {
	failure := s.memory.Acquire(s.taking, memoryOf(d.Queue))
	interrupted := failure != nil
	if !interrupted {
		s.heap.count(d.Queue, 1)
		failure = d.Handle(s.working, handle)
		s.heap.count(d.Queue, -1)
		s.memory.Release(memoryOf(d.Queue))
		interrupted = s.working.Err() != nil
	}
	var err error
	switch ctx := context.WithoutCancel(s.working); {
	case failure == nil:
		err = s.queues.Done(ctx, d)
	case interrupted:
		err = s.queues.Retry(ctx, d, 0)
	default:
		s.ReportFailure(d, failure)
		err = s.queues.Retry(ctx, d, d.RetryDelay())
	}
	if err != nil {
		s.Log.Error("cannot settle a message", "queue", d.Queue, "error", err)
	}
}
