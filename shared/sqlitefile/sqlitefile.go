// Package sqlitefile opens SQLite databases that several processes share.
package sqlitefile

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// formatVersion is the layout of the state file's tables, kept in its user_version.
	formatVersion = 1
	busyTimeout   = 30 * time.Second
)

// Open opens the database at an absolute path without changing its settings.
func Open(path string) (*sql.DB, error) {
	query := fmt.Sprintf("_pragma=busy_timeout(%d)&_txlock=immediate", busyTimeout.Milliseconds())
	return open((&url.URL{Scheme: "file", Path: path, RawQuery: query}).String())
}

// OpenInMemory opens a database that ends with the process.
func OpenInMemory() (*sql.DB, error) { return open(":memory:") }

func open(source string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	// SQLite has one writer; waiting here is cheaper than polling its lock.
	db.SetMaxOpenConns(1)
	return db, nil
}

// OpenState opens sinter's state file at an absolute path, creating it and its folder if needed.
func OpenState(ctx context.Context, path string) (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("create the state folder: %w", err)
	}
	db, err := Open(path)
	if err != nil {
		return nil, fmt.Errorf("open the state file %s: %w", path, err)
	}
	if err := checkFormat(ctx, db); err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("open the state file %s: %w", path, err)
	}
	return db, nil
}

// checkFormat refuses a file of a newer format, and marks a new file with ours.
func checkFormat(ctx context.Context, db *sql.DB) error {
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	switch {
	case version == formatVersion:
		return nil
	case version > formatVersion:
		return fmt.Errorf("it has format %d and this sinter knows %d; upgrade sinter", version, formatVersion)
	}
	// Switching the journal does not wait for locks, and two commands may create the file at once.
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(20 * time.Millisecond) {
		_, err := db.ExecContext(ctx, fmt.Sprintf("PRAGMA journal_mode=WAL; PRAGMA user_version=%d", formatVersion))
		failure, ok := errors.AsType[*sqlite.Error](err)
		busy := ok && failure.Code()&0xff == sqlite3.SQLITE_BUSY
		if !busy || time.Now().After(deadline) {
			return err
		}
	}
}
