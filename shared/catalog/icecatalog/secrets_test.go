package icecatalog_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/catalog/icecatalog"
	"sinter/shared/trust"
)

func TestErrorsRepeatNoCredential(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case strings.HasSuffix(r.URL.Path, "/config"):
			_, _ = io.WriteString(w, "{}")
		case strings.Contains(string(body), "client_id=good"):
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"access_token": "issued-hunter2", "token_type": "bearer"}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error": {"message": %q}}`, "refused "+r.Header.Get("Authorization")+" "+r.Header.Get("X-Api-Key")+" "+string(body))
		}
	}))
	defer echo.Close()
	for _, config := range []icecatalog.Config{
		{URI: echo.URL, Properties: props{"token": "hunter2", "s3.sse.key": "hunter2"}},
		{URI: echo.URL, Properties: props{"header.X-Api-Key": "hunter2"}},
		{URI: echo.URL, Properties: props{"credential": "bad:hunter2/+"}},
		{URI: echo.URL, Properties: props{"credential": "good:secret"}},
		{URI: strings.Replace(echo.URL, "//", "//me:hunter2%zz@", 1)},
		{URI: strings.Replace(echo.URL, "http://", "postgresql://me:hunter2%zz@", 1)},
	} {
		c, err := icecatalog.Open(t.Context(), config)
		if err == nil {
			_, err = c.Databases(t.Context())
			require.NotContains(t, err.Error(), "hunter2")
			_, err = c.Load(t.Context(), "db.t")
		}
		require.NotContains(t, err.Error(), "hunter2")
		require.Empty(t, config.PublicProperties())
	}
}

func TestAPrivateCAIsTrustedOnlyWhenNamed(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }))
	defer server.Close()
	_, err := icecatalog.Open(t.Context(), icecatalog.Config{URI: server.URL})
	require.ErrorContains(t, err, "certificate")
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	_, err = icecatalog.Open(t.Context(), icecatalog.Config{URI: server.URL, Properties: props{trust.Property: string(bundle)}})
	require.NoError(t, err)
}
