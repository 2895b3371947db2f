// Package ledger is what sinter remembers, as typed records in a state.Store:
// stored policy, known tables, jobs, and files that were set aside or deleted.
package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"sinter/shared/state"
	"sinter/shared/versioned"
)

const maxUpdates = 100

// ErrKeep, returned by a change, leaves the record as it is and is not passed on.
var ErrKeep = errors.New("keep the record")

// Ledger reads and changes records.
type Ledger struct {
	store state.Store
	// real is store, except in a rehearsal.
	real state.Store
}

// New returns the ledger in a store.
func New(store state.Store) Ledger { return Ledger{store, store} }

// Rehearsal returns a ledger for a dry run. It shares the policy, the files set
// aside and the request rate, and keeps tables and jobs in scratch.
func (l Ledger) Rehearsal(scratch state.Store) Ledger { return Ledger{scratch, l.real} }

// Real returns the ledger that a rehearsal stands in for.
func (l Ledger) Real() Ledger { return New(l.real) }

// Record is the place of one value.
type Record[T any] struct {
	store state.Store
	key   state.Key
	// expires is nil for a record that stays.
	expires func(*T) time.Time
}

func record[T any](l Ledger, collection, id string) Record[T] {
	return Record[T]{store: l.store, key: state.Key{Collection: collection, ID: id}}
}

func (r Record[T]) until(expiry time.Time) Record[T] {
	r.expires = func(*T) time.Time { return expiry }
	return r
}

// Get returns the value, or its zero value if there is none.
func (r Record[T]) Get(ctx context.Context) (T, error) {
	value, _, err := r.read(ctx)
	return value, err
}

func (r Record[T]) read(ctx context.Context) (value T, item state.Item, err error) {
	item, err = r.store.Get(ctx, r.key)
	if errors.Is(err, state.ErrNotFound) {
		return value, state.Item{Key: r.key}, nil
	}
	if err == nil {
		value, err = decode[T](item)
	}
	return value, item, err
}

// Update applies change to the latest value, or to a zero one, and returns the
// result. It calls change again whenever another writer got in between.
func (r Record[T]) Update(ctx context.Context, change func(*T) error) (T, error) {
	for attempt := 1; ; attempt++ {
		value, item, err := r.read(ctx)
		if err != nil {
			return value, err
		}
		if err := change(&value); errors.Is(err, ErrKeep) {
			return value, nil
		} else if err != nil {
			return value, err
		}
		before := item.Value
		item.Value, err = versioned.Marshal(value)
		if err != nil || bytes.Equal(before, item.Value) {
			return value, err
		}
		if r.expires != nil {
			item.Expires = r.expires(&value)
		}
		if err := r.store.Put(ctx, item); !errors.Is(err, state.ErrChanged) || attempt == maxUpdates {
			return value, err
		}
		time.Sleep(rand.N(time.Duration(attempt) * 2 * time.Millisecond))
	}
}

// Set stores a value, whatever was there.
func (r Record[T]) Set(ctx context.Context, value T) error {
	_, err := r.Update(ctx, func(stored *T) error {
		*stored = value
		return nil
	})
	return err
}

// Delete removes the record.
func (r Record[T]) Delete(ctx context.Context) error {
	for {
		item, err := r.store.Get(ctx, r.key)
		if err == nil {
			err = r.store.Delete(ctx, item)
		}
		if errors.Is(err, state.ErrNotFound) {
			return nil
		}
		if !errors.Is(err, state.ErrChanged) {
			return err
		}
	}
}

func decode[T any](item state.Item) (T, error) {
	value, err := versioned.Unmarshal[T](item.Value)
	if err != nil {
		err = fmt.Errorf("the state record %s/%s is unreadable: %w", item.Collection, item.ID, err)
	}
	return value, err
}
