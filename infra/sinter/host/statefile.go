package host

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"time"

	"sinter/shared/objects/filestore"
	"sinter/shared/queue/sqlitequeue"
	"sinter/shared/sqlitefile"
	"sinter/shared/state/sqlitestate"
	"sinter/shared/work"
)

// StateFile is a SQLite file with the state and the queues, and the work folder beside it.
type StateFile struct {
	*sqlitestate.Store
	Queue *sqlitequeue.Queue
	Work  work.Area
	Path  string
	db    *sql.DB
}

// OpenStateFile opens a state file, creating it if needed.
func OpenStateFile(ctx context.Context, path string) (f *StateFile, err error) {
	f = &StateFile{}
	if f.Path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if f.db, err = sqlitefile.OpenState(ctx, f.Path); err != nil {
		return nil, err
	}
	f.Work = work.Area{Store: filestore.Store{}, Folder: f.Path + ".work"}
	if f.Store, err = sqlitestate.New(ctx, f.db); err == nil {
		f.Queue, err = sqlitequeue.New(ctx, f.db, time.Now)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Close releases the file.
func (f *StateFile) Close() error { return f.db.Close() }
