package main

import (
	"context"
	"net/http"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/names"
	"sinter/shared/objects"
	"sinter/shared/queue"
	"sinter/shared/state"
)

// isRead tells the requests that S3 bills at its lower price.
func isRead(r *http.Request) bool {
	return r.Method == http.MethodHead || r.Method == http.MethodGet && !r.URL.Query().Has("prefix")
}

// storage counts the requests that reach an S3 server.
func (o *observer) storage(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isRead(r) {
			o.count(r.Context(), storageRead)
		} else {
			o.count(r.Context(), storageWrite)
		}
		server.ServeHTTP(w, r)
	})
}

// countedWork counts the calls that the work area makes of its store.
type countedWork struct {
	objects.Store
	seen *observer
}

func (s countedWork) Get(ctx context.Context, location string) ([]byte, error) {
	s.seen.count(ctx, workRead)
	return s.Store.Get(ctx, location)
}

func (s countedWork) Create(ctx context.Context, location string) (objects.Writer, error) {
	s.seen.count(ctx, workWrite)
	return s.Store.Create(ctx, location)
}

func (s countedWork) List(ctx context.Context, prefix, after string) objects.Pages {
	s.seen.count(ctx, workWrite)
	return s.Store.List(ctx, prefix, after)
}

func (s countedWork) Delete(ctx context.Context, location string) error {
	s.seen.count(ctx, workWrite)
	return s.Store.Delete(ctx, location)
}

func (s countedWork) DeleteMany(ctx context.Context, locations []string) (map[string]error, error) {
	s.seen.count(ctx, workWrite)
	return s.Store.DeleteMany(ctx, locations)
}

// countedCatalog leaves out Storage, which asks a SQL catalog nothing.
type countedCatalog struct {
	catalog.Catalog
	seen *observer
}

func (c countedCatalog) Databases(ctx context.Context) ([]names.Database, error) {
	c.seen.count(ctx, catalogCall)
	return c.Catalog.Databases(ctx)
}

func (c countedCatalog) Tables(ctx context.Context, db names.Database) ([]names.Table, error) {
	c.seen.count(ctx, catalogCall)
	return c.Catalog.Tables(ctx, db)
}

func (c countedCatalog) DatabaseProperties(ctx context.Context, db names.Database) (map[string]string, error) {
	c.seen.count(ctx, catalogCall)
	return c.Catalog.DatabaseProperties(ctx, db)
}

func (c countedCatalog) Load(ctx context.Context, name names.Table) (*catalog.Table, error) {
	c.seen.count(ctx, catalogCall)
	return c.Catalog.Load(ctx, name)
}

func (c countedCatalog) Commit(ctx context.Context, base *catalog.Table, requirements []table.Requirement, updates []table.Update) error {
	c.seen.count(ctx, catalogCall)
	err := c.Catalog.Commit(ctx, base, requirements, updates)
	if err == nil {
		c.seen.landed(base.Name)
	}
	return err
}

type countedState struct {
	state.Store
	seen *observer
}

func (s countedState) Get(ctx context.Context, key state.Key) (state.Item, error) {
	s.seen.count(ctx, stateRead)
	return s.Store.Get(ctx, key)
}

func (s countedState) List(ctx context.Context, collection string, page state.Page) ([]state.Item, error) {
	s.seen.count(ctx, stateRead)
	return s.Store.List(ctx, collection, page)
}

func (s countedState) Put(ctx context.Context, item state.Item) error {
	s.seen.count(ctx, stateWrite)
	return s.Store.Put(ctx, item)
}

func (s countedState) Delete(ctx context.Context, item state.Item) error {
	s.seen.count(ctx, stateWrite)
	return s.Store.Delete(ctx, item)
}

type countedQueue struct {
	queue.Queue
	seen *observer
}

func (q countedQueue) Send(ctx context.Context, to queue.Name, m queue.Message, delay time.Duration) error {
	q.seen.count(ctx, message)
	q.seen.sent(to, m)
	return q.Queue.Send(ctx, to, m, delay)
}

func (q countedQueue) Receive(ctx context.Context, from queue.Name, hide time.Duration) (*queue.Delivery, error) {
	d, err := q.Queue.Receive(ctx, from, hide)
	if d != nil && from == queue.Compact {
		m, _ := queue.Decode(d.Body) // if that fails, the handler says so
		q.seen.chunkStarted(m.Table)
	}
	return d, err
}

func (q countedQueue) Done(ctx context.Context, d queue.Delivery) error {
	defer q.seen.locked(func() { q.seen.unsettled-- })
	return q.Queue.Done(ctx, d)
}
