// Package objectstest is the contract that every objects.Store passes.
package objectstest

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/objects"
)

// Run tests a store under an empty folder.
func Run(t *testing.T, store objects.Store, folder string) {
	ctx := t.Context()
	large := make([]byte, 70<<20+17)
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
		got, err := objects.GetRange(ctx, store, location, 7, 3)
		require.NoError(t, err)
		require.Equal(t, "789", string(got))
		for _, offset := range []int64{8, 50} {
			_, err = objects.GetRange(ctx, store, location, offset, 3)
			require.ErrorIs(t, err, objects.ErrTooShort)
			requireNames(t, err, "read", location)
		}
	})

	t.Run("a deleted object is named as missing", func(t *testing.T) {
		location := objects.Join(folder, "gone")
		require.NoError(t, objects.Put(ctx, store, location, nil))
		require.NoError(t, store.Delete(ctx, location))
		require.NoError(t, store.Delete(ctx, location))
		_, err := store.Get(ctx, location)
		require.ErrorIs(t, err, objects.ErrNotFound)
		requireNames(t, err, "read", location)
		_, err = objects.GetRange(ctx, store, location, 0, 1)
		require.ErrorIs(t, err, objects.ErrNotFound)
		requireNames(t, err, "read", location)
		_, err = store.Size(ctx, location)
		require.ErrorIs(t, err, objects.ErrNotFound)
		requireNames(t, err, "read", location)
	})

	list := func(t *testing.T, prefix, after string) (locations []string) {
		for page, err := range store.List(ctx, prefix, after) {
			require.NoError(t, err)
			require.LessOrEqual(t, len(page), objects.MaxPage)
			for _, object := range page {
				require.EqualValues(t, 2, object.Size)
				require.WithinDuration(t, time.Now(), object.Modified, time.Hour)
				locations = append(locations, object.Location)
			}
		}
		return locations
	}

	t.Run("a listing is literal, sorted and resumable, and a batch deletes it", func(t *testing.T) {
		prefix := objects.Join(folder, "t/")
		all := []string{prefix + "a-b", prefix + "a.b/c", prefix + "a/b", prefix + "p=%2F+ #&<é/f", prefix + "q\tr"}
		for i := range objects.MaxPage {
			all = append(all, fmt.Sprintf("%sz/%04d", prefix, i))
		}
		for _, location := range append(all, objects.Join(folder, "t_2/f")) {
			require.NoError(t, objects.Put(ctx, store, location, []byte("ab")))
		}
		require.Equal(t, all, list(t, prefix, ""))
		require.Equal(t, all[:3], list(t, prefix+"a", ""))
		require.Equal(t, all[4:], list(t, prefix, all[3]))
		require.Equal(t, all[1001:], list(t, prefix, all[1000]))
		require.Empty(t, list(t, prefix+"absent/", ""))

		for batch := range slices.Chunk(append(all[1:], prefix+"absent"), objects.MaxPage) {
			failed, err := store.DeleteMany(ctx, batch)
			require.NoError(t, err)
			require.Empty(t, failed)
		}
		require.Equal(t, all[:1], list(t, prefix, ""))
		for location, want := range map[string]bool{all[0]: true, all[1]: false} {
			exists, err := objects.Exists(ctx, store, location)
			require.NoError(t, err)
			require.Equal(t, want, exists)
		}
	})

	write := func(t *testing.T, location string) objects.Writer {
		w, err := store.Create(ctx, location)
		require.NoError(t, err)
		for piece := range slices.Chunk(large, 3<<20+100_003) {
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
		checkProof(t, w, large)
	})

	t.Run("a proof, if there is one, is the checksum of the object", func(t *testing.T) {
		Proves(ctx, t, store, objects.Join(folder, "proven"), []byte("123456789"))
		Proves(ctx, t, store, objects.Join(folder, "proven and empty"), nil)
	})

	t.Run("an abandoned upload is listed and can be discarded", func(t *testing.T) {
		location := objects.Join(folder, "abandoned")
		defer write(t, location).Abort()
		uploads := func() (found []objects.Object) {
			for page, err := range store.Uploads(ctx, location) {
				require.NoError(t, err)
				found = append(found, page...)
			}
			return found
		}
		found := uploads()
		require.Len(t, found, 1)
		require.Equal(t, location, found[0].Location)
		require.Empty(t, list(t, location, ""))
		// A part that is still in flight can bring the upload back.
		require.Eventually(t, func() bool {
			return store.AbortUpload(ctx, location, found[0].Upload) == nil && len(uploads()) == 0
		}, time.Minute, 100*time.Millisecond)
		require.NoError(t, store.AbortUpload(ctx, location, found[0].Upload))
	})

	t.Run("an aborted object never appears", func(t *testing.T) {
		location := objects.Join(folder, "aborted")
		w := write(t, location)
		w.Abort()
		_, proven := objects.StoredChecksum(w)
		require.False(t, proven)
		_, err := store.Get(ctx, location)
		require.ErrorIs(t, err, objects.ErrNotFound)
	})
}

// Proves stores an object, and reports whether the store gave a proof. A wrong one fails the test.
func Proves(ctx context.Context, t *testing.T, store objects.Store, location string, data []byte) bool {
	w, err := store.Create(ctx, location)
	require.NoError(t, err)
	defer w.Abort()
	_, err = w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Finish())
	return checkProof(t, w, data)
}

func checkProof(t *testing.T, w objects.Writer, data []byte) (proven bool) {
	crc, proven := objects.StoredChecksum(w)
	if proven {
		require.Equal(t, Checksum(data), crc)
	}
	return proven
}

// Checksum is CRC-64/NVME by the standard library, which shares no code with the product's.
func Checksum(data []byte) uint64 {
	const polynomial = 0x9a6c9329ac4bc9b5
	return crc64.Checksum(data, crc64.MakeTable(polynomial))
}

// RunFailures tests the errors of a store that a cancelled context stops.
func RunFailures(t *testing.T, store objects.Store, folder string) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	location := objects.Join(folder, "cancelled")
	check := func(err error, operation, location string) {
		t.Helper()
		require.ErrorIs(t, err, context.Canceled)
		requireNames(t, err, operation, location)
	}
	_, err := store.Get(ctx, location)
	check(err, "read", location)
	check(store.ReadAt(ctx, location, 0, make([]byte, 1)), "read", location)
	_, err = store.Size(ctx, location)
	check(err, "read", location)
	check(objects.Put(ctx, store, location, nil), "write", location)
	check(store.Delete(ctx, location), "delete", location)
	_, err = store.DeleteMany(ctx, []string{location})
	check(err, "delete", location)
	var listErr error
	for _, err := range store.List(ctx, location+"/", "") {
		listErr = err
	}
	check(listErr, "list", location+"/")
}

// requireNames wants an error that opens with the operation and the location, and names that once.
func requireNames(t *testing.T, err error, operation, location string) {
	t.Helper()
	require.ErrorContains(t, err, operation+" "+location+": ")
	require.Equal(t, 1, strings.Count(err.Error(), location), err)
}
