package host

import (
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"sinter/shared/handlers/oncommit"
	"sinter/shared/notification"
)

const maxEventBytes = 1 << 20

// Webhook returns the webhook and the health endpoints. An empty token lets anyone post events.
func (h *Host) Webhook(token string, debounce time.Duration) *http.ServeMux {
	handler := oncommit.Handler{Flow: h.Flow, Debounce: debounce}
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", ok)
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if _, err := h.Ledger.Census().Get(r.Context()); err != nil {
			h.Log.Error("not ready", "error", err)
			http.Error(w, "the state cannot be read; the log has the cause", http.StatusServiceUnavailable)
			return
		}
		ok(w, r)
	})
	routes.HandleFunc("HEAD /events", ok) // MinIO checks its target this way
	routes.HandleFunc("POST /events", func(w http.ResponseWriter, r *http.Request) {
		offered := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if token != "" && subtle.ConstantTimeCompare([]byte(offered), []byte(token)) != 1 {
			http.Error(w, "the Authorization header does not hold the webhook token", http.StatusUnauthorized)
			return
		}
		payload, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxEventBytes))
		if err == nil {
			err = handler.Handle(r.Context(), payload)
		}
		if err == nil {
			ok(w, r)
			return
		}
		status := http.StatusServiceUnavailable
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			status = http.StatusRequestEntityTooLarge
		} else if errors.Is(err, notification.ErrMalformed) {
			status = http.StatusBadRequest
		}
		h.Log.Warn("event refused", "error", err)
		http.Error(w, err.Error(), status)
	})
	return routes
}
