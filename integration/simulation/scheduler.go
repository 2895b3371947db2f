package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"testing/synctest"
	"time"
)

// maxSteps is many times what a history needs.
const maxSteps = 100_000

var errKilled = errors.New("the process was killed")

// actor is one invocation of a handler, or one commit of a writer. Its goroutines run
// until they call storage, state, a queue or the catalog, and there wait for their turn.
type actor struct {
	*world
	id    int
	role  string
	began time.Time
	// job is the one that its message names, if any.
	job string
	// thaw is when it may go on after a stall.
	thaw time.Time
	// alive ends when it returns or is killed. Nothing that it does from then on has any effect.
	alive context.Context
	kill  context.CancelFunc
	// hasLateCommit is set if a commit of its own may land after it has looked.
	hasLateCommit bool
	// faulted is set once one of its calls has met a fault.
	faulted bool
	// merged is what it has logged of the chunk that it merged, or nil.
	merged map[string]slog.Value

	mu     sync.Mutex
	parked []*call
}

// call is a request that waits for its turn.
type call struct {
	op   op
	key  string
	turn chan fault
}

// appointment is something that happens at a set time.
type appointment struct {
	at time.Time
	do func()
}

// spawn starts an actor. It does nothing until its first turn.
func (w *world) spawn(role string, run func(context.Context, *actor)) *actor {
	w.spawned++
	a := &actor{world: w, id: w.spawned, role: role, began: time.Now()}
	a.alive, a.kill = context.WithCancel(context.Background())
	w.actors = append(w.actors, a)
	go func() {
		defer a.kill()
		defer func() {
			if cause := recover(); cause != nil {
				w.fail(fmt.Errorf("%s panicked: %v\n%s", role, cause, debug.Stack()))
			}
		}()
		if _, err := a.await(a.alive, opStart, ""); err == nil {
			run(a.alive, a)
		}
	}()
	return a
}

// await waits for a turn, and returns the fault that comes with it. A call that is
// cancelled leaves no trace, because how many of those a handler starts is a matter of luck.
func (a *actor) await(ctx context.Context, op op, key string) (fault, error) {
	c := &call{op, key, make(chan fault)}
	a.mu.Lock()
	a.parked = append(a.parked, c)
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.parked = slices.DeleteFunc(a.parked, func(other *call) bool { return other == c })
	}()
	select {
	case f := <-c.turn:
		return f, nil
	case <-a.alive.Done():
		return none, errKilled
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// later does something after a delay.
func (w *world) later(delay time.Duration, do func()) {
	w.agenda = append(w.agenda, appointment{time.Now().Add(delay), do})
	slices.SortStableFunc(w.agenda, func(a, b appointment) int { return a.at.Compare(b.at) })
}

// run takes steps until nothing is left to do, or something has gone wrong.
func (w *world) run() {
	for synctest.Wait(); w.failure == nil; synctest.Wait() {
		w.actors = slices.DeleteFunc(w.actors, func(a *actor) bool { return a.alive.Err() != nil })
		if w.startDue() {
			continue
		}
		if a := w.choose(); a != nil {
			w.step(a)
		} else if next := w.nextEvent(); next.IsZero() {
			return
		} else {
			sleepUntil(next)
		}
	}
}

func (w *world) startDue() bool {
	if len(w.agenda) > 0 && !w.agenda[0].at.After(time.Now()) {
		due := w.agenda[0]
		w.agenda = w.agenda[1:]
		due.do()
		return true
	}
	from, at := w.queues.Next()
	if from == "" || at.After(time.Now()) {
		return false
	}
	w.deliver(from)
	return true
}

// choose mostly stays with one actor, so that whole commits fit between two calls of another.
func (w *world) choose() *actor {
	now := time.Now()
	ready := slices.DeleteFunc(slices.Clone(w.actors), func(a *actor) bool { return len(a.parked) == 0 || a.thaw.After(now) })
	if len(ready) == 0 {
		return nil
	}
	if !slices.Contains(ready, w.current) || w.chance(w.switching) {
		w.current = pick(w.random, ready...)
	}
	return w.current
}

// step lets one of an actor's calls go ahead, unless a fault or a writer gets in first.
func (w *world) step(a *actor) {
	w.steps++
	if w.steps > maxSteps {
		w.fail(errors.New("the handlers do not come to rest"))
	}
	// The order in which goroutines arrive must not matter.
	slices.SortStableFunc(a.parked, func(x, y *call) int { return cmp.Or(cmp.Compare(x.op, y.op), cmp.Compare(x.key, y.key)) })
	c := pick(w.random, a.parked...)
	if w.interfere(a, c) || w.raceWithPurge(a, c) {
		return
	}
	f := w.drawFault(a, c)
	a.faulted = a.faulted || f != none
	w.note(a, string(c.op), c.key, string(f))
	if f == stalled {
		a.thaw = time.Now().Add(pick(w.random, stalls...))
	}
	ticks := w.chance(w.ticking) // from here on the world is the call's
	if f == killed {
		a.kill()
	} else if f != stalled {
		c.turn <- f
	}
	if ticks {
		synctest.Wait()
		sleepUntil(time.Now().Add(time.Second))
	}
}

// nextEvent returns the next time at which anything can happen, or zero.
func (w *world) nextEvent() time.Time {
	var times []time.Time
	if len(w.agenda) > 0 {
		times = append(times, w.agenda[0].at)
	}
	if from, at := w.queues.Next(); from != "" {
		times = append(times, at)
	}
	for _, a := range w.actors { // each is stalled or asleep
		times = append(times, time.Now().Add(max(time.Until(a.thaw), time.Second)))
	}
	if times == nil {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// sleepUntil moves the clock in whole seconds, which hides the jitter that handlers add to their pauses.
func sleepUntil(t time.Time) { time.Sleep(time.Until(t.Add(time.Second - 1).Truncate(time.Second))) }

// note adds a line to the history.
func (w *world) note(a *actor, words ...string) {
	for _, word := range words {
		_, _ = w.digest.WriteString(word)
	}
	if w.trace != nil {
		fmt.Fprintln(w.trace, time.Now().UTC().Format("02 15:04:05"), fmt.Sprintf("%s#%d", a.role, a.id), words)
	}
}

// isRunning reports whether any actor has this role.
func (w *world) isRunning(role string) bool {
	return slices.ContainsFunc(w.actors, func(a *actor) bool { return a.role == role && a.alive.Err() == nil })
}
