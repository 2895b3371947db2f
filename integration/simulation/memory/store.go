// Package memory is storage, state, queues and a catalog that live in memory.
// They never fail; the simulation puts its faults in front of them.
package memory

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"sinter/shared/objects"
)

// Store implements objects.Store.
type Store struct {
	// PageSize is the length of a listing's pages; 0 means objects.MaxPage.
	PageSize int
	// Skew is how far the store's clock is ahead.
	Skew time.Duration

	mu      sync.Mutex
	files   map[string]file
	uploads map[string]objects.Object
}

type file struct {
	data     []byte
	modified time.Time
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{files: map[string]file{}, uploads: map[string]objects.Object{}}
}

// Peek returns an object without copying it.
func (s *Store) Peek(location string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, found := s.files[objects.Canonical(location)]
	if !found {
		return nil, fmt.Errorf("read %s: %w", location, objects.ErrNotFound)
	}
	return f.data, nil
}

// Get implements objects.Store.
func (s *Store) Get(_ context.Context, location string) ([]byte, error) {
	data, err := s.Peek(location)
	return bytes.Clone(data), err
}

// ReadAt implements objects.Store.
func (s *Store) ReadAt(_ context.Context, location string, offset int64, into []byte) error {
	data, err := s.Peek(location)
	if err != nil {
		return err
	}
	if offset+int64(len(into)) > int64(len(data)) {
		return fmt.Errorf("read %s: %w", location, objects.ErrTooShort)
	}
	copy(into, data[offset:])
	return nil
}

// Size implements objects.Store.
func (s *Store) Size(_ context.Context, location string) (int64, error) {
	data, err := s.Peek(location)
	return int64(len(data)), err
}

// Create implements objects.Store. A location has one upload at a time.
func (s *Store) Create(_ context.Context, location string) (objects.Writer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	location = objects.Canonical(location)
	s.uploads[location] = objects.Object{Location: location, Modified: time.Now().Add(s.Skew), Upload: "upload"}
	return &upload{store: s, location: location}, nil
}

type upload struct {
	bytes.Buffer
	store    *Store
	location string
}

// Finish dates the object by the start of its upload, as S3 does.
func (u *upload) Finish() error {
	u.store.mu.Lock()
	defer u.store.mu.Unlock()
	began, open := u.store.uploads[u.location]
	if !open {
		return fmt.Errorf("write %s: %w", u.location, objects.ErrNotFound)
	}
	delete(u.store.uploads, u.location)
	u.store.files[u.location] = file{u.Bytes(), began.Modified}
	return nil
}

func (u *upload) Abort() { _ = u.store.AbortUpload(context.Background(), u.location, "") }

// AbortUpload implements objects.Store.
func (s *Store) AbortUpload(_ context.Context, location, _ string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.uploads, objects.Canonical(location))
	return nil
}

// Delete implements objects.Store.
func (s *Store) Delete(_ context.Context, location string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.files, objects.Canonical(location))
	return nil
}

// DeleteMany implements objects.Store.
func (s *Store) DeleteMany(ctx context.Context, locations []string) (map[string]error, error) {
	for _, location := range locations {
		_ = s.Delete(ctx, location)
	}
	return nil, nil
}

// Under returns the objects whose locations start with prefix and come after after, in order.
func (s *Store) Under(prefix, after string) (found []objects.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for location, f := range s.files {
		if strings.HasPrefix(location, prefix) && location > after {
			found = append(found, objects.Object{Location: location, Size: int64(len(f.data)), Modified: f.modified})
		}
	}
	slices.SortFunc(found, byLocation)
	return found
}

// List implements objects.Store. Each page shows the store as it is when that page is asked for.
func (s *Store) List(_ context.Context, prefix, after string) objects.Pages {
	size := cmp.Or(s.PageSize, objects.MaxPage)
	return func(yield func([]objects.Object, error) bool) {
		for after := after; ; {
			rest := s.Under(prefix, after)
			if len(rest) <= size {
				yield(rest, nil)
				return
			}
			after = rest[size-1].Location
			if !yield(rest[:size], nil) {
				return
			}
		}
	}
}

// Unfinished returns the uploads whose locations start with prefix, in order.
func (s *Store) Unfinished(prefix string) []objects.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slices.SortedFunc(maps.Values(s.uploads), byLocation)
	return slices.DeleteFunc(all, func(u objects.Object) bool { return !strings.HasPrefix(u.Location, prefix) })
}

// Uploads implements objects.Store.
func (s *Store) Uploads(_ context.Context, prefix string) objects.Pages {
	return func(yield func([]objects.Object, error) bool) { yield(s.Unfinished(prefix), nil) }
}

func byLocation(a, b objects.Object) int { return strings.Compare(a.Location, b.Location) }

// Stat describes an object, if it is stored.
func (s *Store) Stat(location string) (_ objects.Object, stored bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, stored := s.files[objects.Canonical(location)]
	return objects.Object{Location: location, Size: int64(len(f.data)), Modified: f.modified}, stored
}
