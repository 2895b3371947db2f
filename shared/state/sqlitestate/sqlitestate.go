// Package sqlitestate keeps state in SQLite.
package sqlitestate

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"sinter/shared/state"
)

const schema = `
CREATE TABLE IF NOT EXISTS records (
	collection TEXT NOT NULL,
	id         TEXT NOT NULL,
	value      BLOB NOT NULL,
	revision   TEXT NOT NULL,
	expires    INTEGER,
	PRIMARY KEY (collection, id)
);
CREATE INDEX IF NOT EXISTS records_by_expiry ON records (expires) WHERE expires IS NOT NULL`

// Store implements state.Store.
type Store struct{ db *sql.DB }

// New returns the store in db, creating its table if needed.
func New(ctx context.Context, db *sql.DB) (*Store, error) {
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return nil, fmt.Errorf("prepare the state file: %w", err)
	}
	return &Store{db}, nil
}

// Get implements state.Store.
func (s *Store) Get(ctx context.Context, key state.Key) (state.Item, error) {
	items, err := s.query(ctx, key.Collection, "AND id = ?", key.ID)
	if err != nil {
		return state.Item{}, state.Describe("read", key, err)
	}
	if len(items) == 0 {
		return state.Item{}, state.Describe("read", key, state.ErrNotFound)
	}
	return items[0], nil
}

// Put implements state.Store.
func (s *Store) Put(ctx context.Context, item state.Item) error {
	return state.Describe("write", item.Key, s.put(ctx, item))
}

func (s *Store) put(ctx context.Context, item state.Item) error {
	expires := sql.NullInt64{Int64: item.Expires.Unix(), Valid: !item.Expires.IsZero()}
	if item.Revision == "" {
		return s.changeOne(ctx, "INSERT INTO records VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
			item.Collection, item.ID, item.Value, rand.Text(), expires)
	}
	return s.changeOne(ctx, "UPDATE records SET value = ?, revision = ?, expires = ? WHERE collection = ? AND id = ? AND revision = ?",
		item.Value, rand.Text(), expires, item.Collection, item.ID, item.Revision)
}

// Delete implements state.Store.
func (s *Store) Delete(ctx context.Context, item state.Item) error {
	err := s.changeOne(ctx, "DELETE FROM records WHERE collection = ? AND id = ? AND revision = ?",
		item.Collection, item.ID, item.Revision)
	if errors.Is(err, state.ErrChanged) {
		if _, err := s.Get(ctx, item.Key); errors.Is(err, state.ErrNotFound) {
			return nil
		}
	}
	return state.Describe("delete", item.Key, err)
}

// List implements state.Store.
func (s *Store) List(ctx context.Context, collection string, page state.Page) ([]state.Item, error) {
	items, err := s.list(ctx, collection, page)
	if err != nil {
		return nil, fmt.Errorf("list the state records in %s: %w", collection, err)
	}
	return items, nil
}

func (s *Store) list(ctx context.Context, collection string, page state.Page) ([]state.Item, error) {
	switch {
	case !page.Descending:
		return s.query(ctx, collection, "AND id > ? ORDER BY id LIMIT ?", page.After, page.Limit)
	case page.After == "":
		return s.query(ctx, collection, "ORDER BY id DESC LIMIT ?", page.Limit)
	default:
		return s.query(ctx, collection, "AND id < ? ORDER BY id DESC LIMIT ?", page.After, page.Limit)
	}
}

// DropExpired does what DynamoDB's time to live does by itself.
func (s *Store) DropExpired(ctx context.Context, now time.Time) error {
	if _, err := s.db.ExecContext(ctx, "DELETE FROM records WHERE expires < ?", now.Unix()); err != nil {
		return fmt.Errorf("delete the expired state records: %w", err)
	}
	return nil
}

// changeOne returns state.ErrChanged if the statement matches no row.
func (s *Store) changeOne(ctx context.Context, statement string, args ...any) error {
	result, err := s.db.ExecContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	changed, err := result.RowsAffected()
	if err != nil {
		return err
	}
	if changed != 1 {
		return state.ErrChanged
	}
	return nil
}

func (s *Store) query(ctx context.Context, collection, clause string, args ...any) ([]state.Item, error) {
	rows, err := s.db.QueryContext(ctx, "SELECT id, value, revision, expires FROM records WHERE collection = ? "+clause,
		append([]any{collection}, args...)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []state.Item
	for rows.Next() {
		item := state.Item{Key: state.Key{Collection: collection}}
		var expires sql.NullInt64
		if err := rows.Scan(&item.ID, &item.Value, &item.Revision, &expires); err != nil {
			return nil, err
		}
		if expires.Valid {
			item.Expires = time.Unix(expires.Int64, 0)
		}
		items = append(items, item)
	}
	return items, rows.Err()
}
