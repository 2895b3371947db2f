// Package objectstest is the contract that every objects.Store passes.
package objectstest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/objects"
)

// Run tests a store under an empty folder.
func Run(t *testing.T, store objects.Store, folder string) {
	ctx := t.Context()
	large := make([]byte, 20<<20+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)

	t.Run("keys are literal", func(t *testing.T) {
		keys := []string{"p=a%2Fb/f", "p=a/b/f", "p=a+b/f", "p=a b/f", "p=a%20b/f", "p=é#?%/f"}
		for _, key := range keys {
			require.NoError(t, objects.Put(ctx, store, objects.Join(folder, key), []byte(key)))
		}
		for _, key := range keys {
			got, err := store.Get(ctx, objects.Join(folder, key))
			require.NoError(t, err)
			require.Equal(t, key, string(got))
		}
	})

	t.Run("a range is exact or an error", func(t *testing.T) {
		location := objects.Join(folder, "digits")
		require.NoError(t, objects.Put(ctx, store, location, []byte("0123456789")))
		got, err := store.GetRange(ctx, location, 7, 3)
		require.NoError(t, err)
		require.Equal(t, "789", string(got))
		for _, offset := range []int64{8, 50} {
			_, err = store.GetRange(ctx, location, offset, 3)
			require.ErrorIs(t, err, objects.ErrTooShort)
		}
	})

	t.Run("a deleted object is named as missing", func(t *testing.T) {
		location := objects.Join(folder, "gone")
		require.NoError(t, objects.Put(ctx, store, location, nil))
		require.NoError(t, store.Delete(ctx, location))
		require.NoError(t, store.Delete(ctx, location))
		_, err := store.Get(ctx, location)
		require.ErrorIs(t, err, objects.ErrNotFound)
		require.ErrorContains(t, err, location)
		_, err = store.GetRange(ctx, location, 0, 1)
		require.ErrorIs(t, err, objects.ErrNotFound)
	})

	write := func(t *testing.T, location string) objects.Writer {
		w, err := store.Create(ctx, location)
		require.NoError(t, err)
		for piece := range slices.Chunk(large, 3<<20) {
			_, err := w.Write(piece)
			require.NoError(t, err)
		}
		return w
	}

	t.Run("a large object appears whole when finished", func(t *testing.T) {
		location := objects.Join(folder, "large")
		w := write(t, location)
		_, err := store.Get(ctx, location)
		require.ErrorIs(t, err, objects.ErrNotFound)
		require.NoError(t, w.Finish())
		w.Abort()
		got, err := store.Get(ctx, location)
		require.NoError(t, err)
		require.True(t, bytes.Equal(large, got))
	})

	t.Run("an aborted object never appears", func(t *testing.T) {
		location := objects.Join(folder, "aborted")
		write(t, location).Abort()
		_, err := store.Get(ctx, location)
		require.ErrorIs(t, err, objects.ErrNotFound)
	})
}
