package limits_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/limits"
	"sinter/shared/objects/anystore"
)

func TestAFilePastTheLimitIsNotFetched(t *testing.T) {
	capped(t, "local", func(t *testing.T) {
		file := must(os.CreateTemp(t.TempDir(), ""))
		require.NoError(t, file.Truncate(limits.WholeFile.Most+1))
		_, err := anystore.New(nil).Get(t.Context(), file.Name())
		requireRefused(t, limits.WholeFile, err)
	})
	capped(t, "s3", func(t *testing.T) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "40000000000") }))
		defer server.Close()
		store := anystore.New(map[string]string{"s3.endpoint": server.URL, "s3.region": "us-east-1", "s3.access-key-id": "dummy", "s3.secret-access-key": "dummy"})
		_, err := store.Get(t.Context(), "s3://lake/list.avro")
		requireRefused(t, limits.WholeFile, err)
	})
}
