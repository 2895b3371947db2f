// Package state is the interface to the small, strongly consistent store that
// holds policy, leases, jobs and history. The ledger package gives its items meaning.
package state

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var (
	// ErrNotFound means that no item has the key.
	ErrNotFound = errors.New("no such record")
	// ErrChanged means that the item is no longer at the revision that was read.
	ErrChanged = errors.New("the record was changed by someone else")
)

// Key addresses an item. Items of one collection are listed in the byte order of their IDs.
type Key struct {
	Collection, ID string
}

// Item is a stored value.
type Item struct {
	Key
	Value []byte
	// Revision is random and changes with every write. Empty means not stored.
	Revision string
	// Expires is when the store may drop the item; zero means never. It can
	// stay for days longer, so readers must not rely on it being gone.
	Expires time.Time
}

// Page selects items of a collection.
type Page struct {
	// After is the ID to continue from; empty starts at the beginning.
	After      string
	Limit      int
	Descending bool
}

// Describe names the operation and the record in a store's error. It returns nil for nil.
func Describe(operation string, key Key, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s the state record %s/%s: %w", operation, key.Collection, key.ID, err)
}

// Store holds items of up to about 350 KB. Its errors name the operation and the key, so callers need not.
type Store interface {
	Get(ctx context.Context, key Key) (Item, error)
	// Put stores the item if it is still at item.Revision, or else returns ErrChanged.
	Put(ctx context.Context, item Item) error
	// Delete removes the item if it is still at item.Revision, or else returns
	// ErrChanged. One that is already gone is no error.
	Delete(ctx context.Context, item Item) error
	// List returns page.Limit items, or fewer at the end of the collection.
	List(ctx context.Context, collection string, page Page) ([]Item, error)
}
