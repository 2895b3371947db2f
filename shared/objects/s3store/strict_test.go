package s3store_test

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/infra/local/embedded"
	"sinter/shared/objects"
	"sinter/shared/objects/anystore"
	"sinter/shared/objects/objectstest"
	"sinter/shared/trust"
	"sinter/shared/usage"
)

// onPremises is a store under a private CA that, like Ceph and Dell ECS, knows no checksum but MD5.
func onPremises(t *testing.T) map[string]string {
	s3, err := embedded.StartS3("lake")
	require.NoError(t, err)
	t.Cleanup(s3.Close)
	s3.Obey(&embedded.Rules{NoChecksums: true})
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refused := r.URL.Query().Has("delete") && r.Header.Get("Content-MD5") == "" || strings.Contains(r.Header.Get("X-Amz-Content-Sha256"), "TRAILER")
		for name := range r.Header {
			refused = refused || strings.Contains(name, "Checksum") || name == "X-Amz-Trailer"
		}
		if refused || !strings.HasPrefix(r.URL.Path, "/lake") {
			http.Error(w, "<Error><Code>InvalidArgument</Code></Error>", http.StatusBadRequest)
			return
		}
		s3.Config.Handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	props := s3.Properties()
	props["s3.endpoint"], props[trust.Property] = server.URL, bundle
	return props
}

func TestAStoreThatRefusesNewChecksumsKeepsTheContract(t *testing.T) {
	objectstest.Run(t, anystore.New(onPremises(t)), "cosn://lake/contract")
}

func TestEverySchemeReachesTheSameObjectAndRequestsAreCounted(t *testing.T) {
	store := anystore.New(onPremises(t))
	ctx, meter := usage.Start(t.Context())
	require.NoError(t, objects.Put(ctx, store, "s3a://lake/key", []byte("value")))
	for _, scheme := range objects.S3Schemes {
		data, err := store.Get(ctx, scheme+"://lake/key")
		require.NoError(t, err)
		require.Equal(t, "value", string(data))
	}
	require.NoError(t, store.Delete(ctx, "s3n://lake/key"))
	used := meter.Read(0)
	require.Equal(t, [2]int64{4, 1}, [2]int64{used.Reads, used.Writes})
}

func TestAnAnswerThatIsNotTheRangeIsRefused(t *testing.T) {
	for name, length := range map[string]string{"announced": "10", "chunked": ""} {
		for _, sent := range []string{"0123456789", "012"} {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if length != "" {
					w.Header().Set("Content-Length", length)
				}
				_, _ = io.WriteString(w, sent)
				_ = http.NewResponseController(w).Flush()
				panic(http.ErrAbortHandler)
			}))
			t.Cleanup(server.Close)
			store := anystore.New(map[string]string{"s3.endpoint": server.URL, "s3.access-key-id": "dummy", "s3.secret-access-key": "dummy"})
			require.Error(t, store.ReadAt(t.Context(), "s3://lake/digits", 7, make([]byte, 3)), "%s, %q", name, sent)
		}
	}
}
