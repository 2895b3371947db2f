package state_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/sivchari/kumo"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/awsmock"
	"sinter/shared/sqlitefile"
	"sinter/shared/state"
	"sinter/shared/state/sqlitestate"
	"sinter/shared/state/statetest"
)

func openSQLite(t *testing.T) *sqlitestate.Store {
	db, err := sqlitefile.OpenState(t.Context(), filepath.Join(t.TempDir(), "new folder?#%", "state.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	store, err := sqlitestate.New(t.Context(), db)
	require.NoError(t, err)
	return store
}

func TestSQLite(t *testing.T) {
	store := openSQLite(t)
	statetest.Run(t, store)
	statetest.RunFailures(t, store)
}

func TestDynamoDB(t *testing.T) {
	server := kumo.NewServer()
	defer server.Close()
	store := awsmock.NewState(t, server.URL)
	statetest.Run(t, store)
	statetest.RunFailures(t, store)
}

func TestSQLiteDropsOnlyExpiredItems(t *testing.T) {
	store, now := openSQLite(t), time.Now()
	for id, expires := range map[string]time.Time{"past": now.Add(-time.Hour), "future": now.Add(time.Hour), "never": {}} {
		require.NoError(t, store.Put(t.Context(), state.Item{Key: state.Key{Collection: "c", ID: id}, Value: []byte("{}"), Expires: expires}))
	}
	require.NoError(t, store.DropExpired(t.Context(), now))
	items, err := store.List(t.Context(), "c", state.Page{Limit: 9})
	require.NoError(t, err)
	require.Len(t, items, 2)
	require.Equal(t, []string{"future", "never"}, []string{items[0].ID, items[1].ID})
}

func TestStateFileOfANewerVersionIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	db, err := sqlitefile.Open(path)
	require.NoError(t, err)
	_, err = db.Exec("PRAGMA user_version=99")
	require.NoError(t, err)
	require.NoError(t, db.Close())
	_, err = sqlitefile.OpenState(t.Context(), path)
	require.ErrorContains(t, err, "upgrade sinter")
}
