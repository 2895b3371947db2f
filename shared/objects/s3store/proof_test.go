package s3store_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/infra/local/embedded"
	"sinter/shared/objects"
	"sinter/shared/objects/anystore"
	"sinter/shared/objects/objectstest"
	"sinter/shared/objects/s3store"
	"sinter/shared/usage"
)

const crcHeader = "X-Amz-Checksum-Crc64nvme"

// twoParts is shared, so nothing may change it.
var twoParts = make([]byte, 64<<20+1)

// fronted is a store behind a handler, which may change a request or its answer.
func fronted(t *testing.T, front func(http.ResponseWriter, *http.Request, http.Handler)) objects.Store {
	s3, err := embedded.StartS3("lake")
	require.NoError(t, err)
	t.Cleanup(s3.Close)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { front(w, r, s3.Config.Handler) }))
	t.Cleanup(server.Close)
	props := s3.Properties()
	props["s3.endpoint"] = server.URL
	return anystore.New(props)
}

func requireNoUploads(t *testing.T, store objects.Store) {
	for page, err := range store.Uploads(t.Context(), "s3://lake/") {
		require.NoError(t, err)
		require.Empty(t, page)
	}
}

func TestAStoreThatChecksIsTriedOnceAndProvesBothKindsOfUpload(t *testing.T) {
	store := ruled(t, &embedded.Rules{ObjectLock: true}, nil)
	ctx, meter := usage.Start(t.Context())

	require.True(t, objectstest.Proves(ctx, t, store, "s3://lake/first", twoParts))
	require.EqualValues(t, 5, meter.Read(0).Writes)
	require.True(t, objectstest.Proves(ctx, t, store, "s3://lake/second", twoParts))
	require.EqualValues(t, 5+4, meter.Read(0).Writes)
	require.True(t, objectstest.Proves(ctx, t, store, "s3://lake/small", []byte("123456789")))
	requireNoUploads(t, store)
}

func TestAStoreThatChecksNothingIsToldNoChecksumThatItCouldEcho(t *testing.T) {
	var told atomic.Int64
	store := fronted(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get(crcHeader) != "" {
			told.Add(1)
		}
		r.Header.Del(crcHeader)
		next.ServeHTTP(w, r)
	})

	require.NoError(t, objects.Put(t.Context(), store, "s3://lake/large", twoParts))
	require.NoError(t, objects.Put(t.Context(), store, "s3://lake/small", []byte("x")))

	require.EqualValues(t, 1, told.Load(), "only the wrong one")
	size, err := store.Size(t.Context(), "s3://lake/large")
	require.NoError(t, err)
	require.EqualValues(t, len(twoParts), size)
	requireNoUploads(t, store)
}

func TestAStoreThatIgnoresChecksumsProvesNothing(t *testing.T) {
	store := ruled(t, &embedded.Rules{NoChecksums: true}, nil)
	require.False(t, objectstest.Proves(t.Context(), t, store, "s3://lake/large", twoParts))
	require.False(t, objectstest.Proves(t.Context(), t, store, "s3://lake/small", []byte("x")))
	requireNoUploads(t, store)
}

func TestReadingBackCanBeForced(t *testing.T) {
	rules := &embedded.Rules{}
	store := ruled(t, rules, map[string]string{"s3.read-back-enabled": "true"})
	require.False(t, objectstest.Proves(t.Context(), t, store, "s3://lake/large", twoParts))
	require.Empty(t, rules.Created()["s3://lake/large"].Get("X-Amz-Checksum-Algorithm"))

	ofTable := objects.TableWriteOptions(map[string]string{"s3.read-back-enabled": "true"})
	require.False(t, objectstest.Proves(t.Context(), t, objects.Writing(ruled(t, rules, nil), ofTable), "s3://lake/small", []byte("x")))
}

func TestDamageOnTheWayIsRefusedOrShowsInTheChecksum(t *testing.T) {
	store := fronted(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && r.ContentLength == 1 {
			_, _ = io.Copy(io.Discard, r.Body)
			r.Body = io.NopCloser(bytes.NewReader([]byte("!")))
		}
		next.ServeHTTP(w, r)
	})
	require.ErrorContains(t, objects.Put(t.Context(), store, "s3://lake/large", twoParts), "BadDigest")
	requireNoUploads(t, store)

	w, err := store.Create(t.Context(), "s3://lake/small")
	require.NoError(t, err)
	_, err = io.WriteString(w, "?")
	require.NoError(t, err)
	require.NoError(t, w.Finish())
	crc, proven := objects.StoredChecksum(w)
	require.True(t, proven)
	require.Equal(t, objectstest.Checksum([]byte("!")), crc)
}

func TestAmazonIsSentNoChecksum(t *testing.T) {
	var told atomic.Bool
	server, err := embedded.StartS3("lake")
	require.NoError(t, err)
	t.Cleanup(server.Close)
	props := server.Properties()
	props["s3.endpoint"] += "/s3.amazonaws.com" // it stays on loopback, and the signer takes this off again
	store, err := anystore.S3(anystore.New(props))
	require.NoError(t, err)
	require.True(t, store.IsAWS())
	store = store.SignedBy(func(_ context.Context, r s3store.Unsigned) (s3store.Signature, error) {
		if r.Header.Get(crcHeader)+r.Header.Get("X-Amz-Checksum-Algorithm") != "" {
			told.Store(true)
		}
		address, err := url.Parse(strings.Replace(r.URL, "/s3.amazonaws.com", "", 1))
		return s3store.Signature{URL: address}, err
	})

	require.True(t, objectstest.Proves(t.Context(), t, store, "s3://lake/large", twoParts))
	require.False(t, told.Load())
}

func TestAStoreThatRefusesSummedPartsAfterAllGetsTheNextUploadWithout(t *testing.T) {
	store := fronted(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get(crcHeader) != "" && r.ContentLength == 1 {
			http.Error(w, "<Error><Code>InvalidRequest</Code><Message>unknown checksum</Message></Error>", http.StatusBadRequest)
			return
		}
		require.Empty(t, r.Header.Get("Content-Md5"))
		next.ServeHTTP(w, r)
	})
	require.ErrorContains(t, objects.Put(t.Context(), store, "s3://lake/large", twoParts), "s3.read-back-enabled=true")
	require.NoError(t, objects.Put(t.Context(), store, "s3://lake/large", twoParts))
}

func TestAStoreThatTakesOneChecksumAtATimeGetsOnlyTheMD5ThatWasAskedFor(t *testing.T) {
	store := fronted(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get(crcHeader) != "" && r.Header.Get("Content-Md5") != "" {
			http.Error(w, "<Error><Code>InvalidRequest</Code><Message>one checksum at a time</Message></Error>", http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
	store = objects.Writing(store, objects.TableWriteOptions(map[string]string{"s3.checksum-enabled": "true"}))
	require.NoError(t, objects.Put(t.Context(), store, "s3://lake/large", twoParts))
	requireNoUploads(t, store)
}
