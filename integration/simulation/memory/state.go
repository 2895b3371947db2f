package memory

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"

	"sinter/shared/state"
)

// State implements state.Store. It keeps items past their expiry, as the interface allows.
type State struct {
	mu          sync.Mutex
	collections map[string]map[string]state.Item
	writes      int
}

// NewState returns an empty store.
func NewState() *State { return &State{collections: map[string]map[string]state.Item{}} }

// Get implements state.Store.
func (s *State) Get(_ context.Context, key state.Key) (state.Item, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	item, found := s.collections[key.Collection][key.ID]
	if !found {
		return item, state.ErrNotFound
	}
	return item, nil
}

// Put implements state.Store.
func (s *State) Put(_ context.Context, item state.Item) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.collections[item.Collection][item.ID].Revision != item.Revision {
		return state.ErrChanged
	}
	if s.collections[item.Collection] == nil {
		s.collections[item.Collection] = map[string]state.Item{}
	}
	s.writes++
	item.Revision = strconv.Itoa(s.writes)
	s.collections[item.Collection][item.ID] = item
	return nil
}

// Delete implements state.Store.
func (s *State) Delete(_ context.Context, item state.Item) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stored, found := s.collections[item.Collection][item.ID]; found && stored.Revision != item.Revision {
		return state.ErrChanged
	}
	delete(s.collections[item.Collection], item.ID)
	return nil
}

// List implements state.Store.
func (s *State) List(_ context.Context, collection string, page state.Page) (items []state.Item, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids := slices.Sorted(maps.Keys(s.collections[collection]))
	if page.Descending {
		slices.Reverse(ids)
	}
	for _, id := range ids {
		follows := page.After == "" || id != page.After && (id < page.After) == page.Descending
		if follows && len(items) < page.Limit {
			items = append(items, s.collections[collection][id])
		}
	}
	return items, nil
}
