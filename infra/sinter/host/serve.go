package host

import (
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"sinter/shared/handlers/oncommit"
	"sinter/shared/notification"
	"sinter/shared/queue"
)

const maxEventBytes = 1 << 20

// Webhook returns the HTTP routes of `sinter serve`. An empty token lets anyone post events.
func (h *Host) Webhook(token string, debounce time.Duration) http.Handler {
	handler := oncommit.Handler{Flow: h.Flow, Debounce: debounce}
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", ok)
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

// SweepEvery starts a sweep now and after each interval, until ctx ends. tidy runs with each.
func (h *Host) SweepEvery(ctx context.Context, interval time.Duration, tidy func(context.Context, time.Time) error) {
	for {
		if err := errors.Join(h.Send(ctx, queue.Sweep, queue.Message{}, 0), tidy(ctx, h.Now())); err != nil && ctx.Err() == nil {
			h.Log.Error("cannot start the sweep", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}
