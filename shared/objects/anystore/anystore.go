// Package anystore picks the store for a location by its scheme.
package anystore

import (
	"context"
	"errors"
	"fmt"

	"sinter/shared/objects"
	"sinter/shared/objects/filestore"
	"sinter/shared/objects/s3store"
)

// New returns a store for local and S3 locations, configured by Iceberg's
// properties. The S3 client is built on first use.
func New(props map[string]string) objects.Store {
	return router{home: newScope(Scope{Properties: props})}
}

// S3 returns the S3 side of a store of this package, for what only S3 has.
func S3(store objects.Store) (*s3store.Store, error) {
	if r, ok := store.(router); ok {
		return r.home.s3()
	}
	return nil, errors.ErrUnsupported
}

type router struct {
	// scopes has the longest prefix first.
	scopes []*scope
	home   *scope
}

func (r router) storeFor(location string) (objects.Store, error) {
	if _, ok := objects.LocalPath(location); ok {
		return filestore.Store{}, nil
	}
	if _, _, ok := objects.SplitS3(location); ok {
		return r.scopeOf(location).s3()
	}
	return nil, fmt.Errorf("%s is on unsupported storage; sinter reads s3://, s3a://, s3n://, cosn:// and file:///", location)
}

func (r router) Get(ctx context.Context, location string) ([]byte, error) {
	store, err := r.storeFor(location)
	if err != nil {
		return nil, err
	}
	return store.Get(ctx, location)
}

func (r router) ReadAt(ctx context.Context, location string, offset int64, into []byte) error {
	store, err := r.storeFor(location)
	if err != nil {
		return err
	}
	return store.ReadAt(ctx, location, offset, into)
}

func (r router) Create(ctx context.Context, location string) (objects.Writer, error) {
	store, err := r.storeFor(location)
	if err != nil {
		return nil, err
	}
	return store.Create(ctx, location)
}

func (r router) Delete(ctx context.Context, location string) error {
	store, err := r.storeFor(location)
	if err != nil {
		return err
	}
	return store.Delete(ctx, location)
}

func (r router) Size(ctx context.Context, location string) (int64, error) {
	store, err := r.storeFor(location)
	if err != nil {
		return 0, err
	}
	return store.Size(ctx, location)
}

func (r router) List(ctx context.Context, prefix, after string) objects.Pages {
	store, err := r.storeFor(prefix)
	if err != nil {
		return objects.FailedListing(err)
	}
	return store.List(ctx, prefix, after)
}

func (r router) Uploads(ctx context.Context, prefix string) objects.Pages {
	store, err := r.storeFor(prefix)
	if err != nil {
		return objects.FailedListing(err)
	}
	return store.Uploads(ctx, prefix)
}

func (r router) AbortUpload(ctx context.Context, location, upload string) error {
	store, err := r.storeFor(location)
	if err != nil {
		return err
	}
	return store.AbortUpload(ctx, location, upload)
}
