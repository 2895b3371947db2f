package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sinter/shared/objects"
)

// op is a kind of call.
type op string

const (
	opStart    op = "start"
	opRead     op = "read"
	opList     op = "list"
	opWrite    op = "write"
	opDelete   op = "delete"
	opGetState op = "get"
	opPutState op = "put"
	opSend     op = "send"
	opSettle   op = "settle"
	opLoad     op = "load"
	opCommit   op = "commit"
)

// fault is what goes wrong with a call.
type fault string

const (
	none      fault = ""
	killed    fault = "killed"
	stalled   fault = "stalled"
	throttled fault = "throttled"
	diskFull  fault = "disk full"
	// replyLost is a call that takes effect and returns an error.
	replyLost fault = "reply lost"
	// falseConflict is a commit that lands and reports a conflict, and landsLate one that times out and lands afterwards.
	falseConflict fault = "false conflict"
	landsLate     fault = "commit lands late"
	// shortRead returns the start of an object as if it were all.
	shortRead  fault = "short read"
	corrupted  fault = "output corrupted"
	partly     fault = "batch partly deleted"
	lost       fault = "message lost"
	duplicated fault = "message duplicated"
	delayed    fault = "message late"
)

// stalls outlast a lease. With a job's 12 hours and the skew, they stay under the least age of an orphan.
var stalls = []time.Duration{2 * time.Minute, 2 * time.Minute, 7 * time.Minute, 20 * time.Minute, 3 * time.Hour}

// hazard is how often a fault meets the calls of some kinds whose keys hold one of some words.
type hazard struct {
	fault fault
	rate  float64
	ops   []op
	words []string
}

// Calls that are rare and dangerous have hazards of their own. No ops means all.
var hazards = []hazard{
	{killed, 0.003, nil, nil},
	{killed, 0.04, []op{opCommit, opDelete}, nil},
	{stalled, 0.002, nil, nil},
	{stalled, 0.08, []op{opCommit, opDelete}, nil},
	{throttled, 0.004, nil, nil},
	{throttled, 0.05, []op{opList, opDelete, opCommit}, nil},
	{diskFull, 0.005, []op{opWrite, opPutState, opSend}, nil},
	{replyLost, 0.01, []op{opWrite, opPutState, opSend, opDelete}, nil},
	{replyLost, 0.12, []op{opCommit}, nil},
	{falseConflict, 0.12, []op{opCommit}, nil},
	{landsLate, 0.1, []op{opCommit}, nil},
	{shortRead, 0.01, []op{opRead}, nil},
	{shortRead, 0.04, []op{opRead}, []string{"-list.avro", "/snap-"}},
	{corrupted, 0.08, []op{opWrite}, []string{".parquet", ".puffin"}},
	{partly, 0.2, []op{opDelete}, nil},
	{lost, 0.03, []op{opSend}, nil},
	{duplicated, 0.08, []op{opSend}, nil},
	{delayed, 0.05, []op{opSend}, nil},
}

func (h hazard) meets(c *call) bool {
	return (h.ops == nil || slices.Contains(h.ops, c.op)) &&
		(h.words == nil || slices.ContainsFunc(h.words, func(word string) bool { return strings.Contains(c.key, word) }))
}

// drawFault decides what goes wrong with a call. Writers are only ever killed or stalled.
func (w *world) drawFault(a *actor, c *call) fault {
	for _, h := range w.hazards {
		if !h.meets(c) {
			continue
		}
		if h.fault != killed && h.fault != stalled && (a.role == writerRole || c.op == opStart) {
			continue
		}
		// An actor stalls once, so that its stalls cannot add up to the age of an orphan.
		if h.fault == stalled && !a.thaw.IsZero() {
			continue
		}
		if lasts := time.Now().Before(w.lasting[h.fault]); lasts || w.chance(h.rate) {
			if (h.fault == throttled || h.fault == diskFull) && !lasts && w.chance(0.3) {
				w.lasting[h.fault] = time.Now().Add(pick(w.random, 2*time.Second, 30*time.Second))
			}
			w.tally["fault: "+string(h.fault)]++
			return h.fault
		}
	}
	return none
}

var (
	errReplyLost = errors.New("the connection was reset")
	errDiskFull  = errors.New("no space left on device")
	errDenied    = errors.New("access denied")
)

// do makes a call in its turn. It deals with the faults that are the same for every call, and passes on the others.
func (a *actor) do(ctx context.Context, op op, key string, effect func(fault) error) error {
	f, err := a.await(ctx, op, key)
	switch {
	case err != nil:
	case f == throttled:
		err = objects.ErrBusy
	case f == diskFull:
		err = errDiskFull
	default:
		if err := effect(f); err != nil || f != replyLost {
			return err
		}
		err = errReplyLost
	}
	return fmt.Errorf("%s %s: %w", op, key, err)
}

// ask is do for a call that returns a value.
func ask[T any](ctx context.Context, a *actor, op op, key string, answer func() (T, error)) (value T, err error) {
	err = a.do(ctx, op, key, func(fault) (err error) {
		value, err = answer()
		return err
	})
	return value, err
}
