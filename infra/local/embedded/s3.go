// Package embedded runs an S3 server inside the process, on loopback, for the
// demo and the tests. The product does not link it.
package embedded

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// S3 is a running server whose objects live in memory.
type S3 struct {
	*httptest.Server
	webhook atomic.Pointer[string]
	rules   atomic.Pointer[Rules]
	// Clock dates new objects.
	Clock Clock
}

// Clock is the real time, unless it has been set.
type Clock struct{ fixed atomic.Pointer[time.Time] }

// Set stops the clock at a time.
func (c *Clock) Set(t time.Time) { c.fixed.Store(&t) }

// Now implements gofakes3.TimeSource.
func (c *Clock) Now() time.Time {
	if t := c.fixed.Load(); t != nil {
		return t.UTC()
	}
	return time.Now().UTC()
}

// Since implements gofakes3.TimeSource.
func (c *Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// StartS3 starts a server with these buckets.
func StartS3(buckets ...string) (*S3, error) {
	s := &S3{}
	backend := s3mem.New(s3mem.WithTimeSource(&s.Clock))
	for _, bucket := range buckets {
		if err := backend.CreateBucket(bucket); err != nil {
			return nil, err
		}
	}
	plain := gofakes3.New(backend, gofakes3.WithLogger(gofakes3.DiscardLog())).Server()
	api := checksums{next: plain, backend: backend}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch rules := s.rules.Load(); {
		case rules == nil:
			api.ServeHTTP(w, r)
		case rules.NoChecksums:
			rules.serve(w, r, plain)
		default:
			rules.serve(w, r, api)
		}
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".metadata.json") {
			s.announce(r.URL.Path)
		}
	}))
	return s, nil
}

// Properties returns the Iceberg properties that reach this server.
func (s *S3) Properties() map[string]string {
	return map[string]string{
		"s3.endpoint": s.URL, "s3.region": "us-east-1",
		"s3.access-key-id": "dummy", "s3.secret-access-key": "dummy",
	}
}

// Notify posts an S3 notification to webhook for each new metadata file.
func (s *S3) Notify(webhook string) { s.webhook.Store(&webhook) }

// announce is best effort, as bucket notifications are.
func (s *S3) announce(path string) {
	webhook := s.webhook.Load()
	if webhook == nil {
		return
	}
	bucket, key, _ := strings.Cut(path[1:], "/")
	type object = map[string]any
	body, _ := json.Marshal(object{"Records": []object{{
		"eventSource": "aws:s3",
		"eventName":   "ObjectCreated:Put",
		"s3":          object{"bucket": object{"name": bucket}, "object": object{"key": url.QueryEscape(key)}},
	}}})
	if response, err := http.Post(*webhook, "application/json", bytes.NewReader(body)); err == nil {
		_ = response.Body.Close()
	}
}
