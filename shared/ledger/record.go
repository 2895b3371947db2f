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

// maxUpdates is how often an update may lose to other writers before it fails.
const maxUpdates = 100

// ErrKeep, returned by a change, leaves the record as it is and is not passed on.
var ErrKeep = errors.New("keep the record")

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

// until returns the record with a time after which the store may drop it.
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
	if err != nil {
		return value, item, err
	}
	value, err = decode[T](item)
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
		err = change(&value)
		if errors.Is(err, ErrKeep) {
			return value, nil
		}
		if err != nil {
			return value, err
		}
		err = r.write(ctx, item, &value)
		if !errors.Is(err, state.ErrChanged) {
			return value, err
		}
		if attempt == maxUpdates {
			return value, fmt.Errorf("gave up after %d attempts: %w", attempt, err)
		}
		time.Sleep(rand.N(time.Duration(attempt) * 2 * time.Millisecond))
	}
}

// write stores a value in the place of the item that was read, unless they are the same.
func (r Record[T]) write(ctx context.Context, item state.Item, value *T) error {
	data, err := versioned.Marshal(*value)
	if err != nil {
		return fmt.Errorf("encode the state record %s/%s: %w", r.key.Collection, r.key.ID, err)
	}
	if bytes.Equal(data, item.Value) {
		return nil
	}
	item.Value = data
	if r.expires != nil {
		item.Expires = r.expires(value)
	}
	return r.store.Put(ctx, item)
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
		return value, fmt.Errorf("the state record %s/%s is unreadable: %w", item.Collection, item.ID, err)
	}
	return value, nil
}
