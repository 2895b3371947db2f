package host

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/catalog/icecatalog"
	"sinter/shared/ledger"
	"sinter/shared/queue"
)

func TestWebhook(t *testing.T) {
	file, err := OpenStateFile(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	require.NoError(t, err)
	defer file.Close()
	webhook := New(Config{Catalog: &icecatalog.Catalog{}, Ledger: ledger.New(file), Queue: file.Queue, Log: slog.New(slog.DiscardHandler)}).Webhook("token", 0)
	event, err := os.ReadFile("../../../events/oncommit-eventbridge-glue.json")
	require.NoError(t, err)

	for _, c := range []struct {
		authorization, body string
		status              int
		answer              string
	}{
		{"Bearer wrong", string(event), http.StatusUnauthorized, "token"},
		{"Bearer token", "<html>", http.StatusBadRequest, `malformed event: "<html>"`},
		{"Bearer token", strings.Repeat(" ", maxEventBytes+1), http.StatusRequestEntityTooLarge, "too large"},
		{"Bearer token", string(event), http.StatusOK, "ok"},
	} {
		request, response := httptest.NewRequest(http.MethodPost, "/events", strings.NewReader(c.body)), httptest.NewRecorder()
		request.Header.Set("Authorization", c.authorization)
		webhook.ServeHTTP(response, request)
		require.Equal(t, c.status, response.Code)
		require.Contains(t, response.Body.String(), c.answer)
		queued, err := file.Queue.Receive(t.Context(), queue.Evaluate, hideFor)
		require.NoError(t, err)
		require.Equal(t, c.status == http.StatusOK, queued != nil)
	}
}
