package work

import (
	"context"
	"fmt"

	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/versioned"
)

// Document is a work file that holds one value as JSON.
type Document[T any] struct {
	store    objects.Store
	location string
}

// Open returns the document of a name.
func Open[T any](s Shelf, name string) Document[T] {
	return Document[T]{s.Store, s.Location(name + ".json")}
}

// Write stores the document.
func (d Document[T]) Write(ctx context.Context, value T) error {
	data, err := versioned.Marshal(value)
	if err != nil {
		return fmt.Errorf("write %s: %w", d.location, err)
	}
	return objects.Put(ctx, d.store, d.location, data)
}

// Read loads the document.
func (d Document[T]) Read(ctx context.Context) (value T, err error) {
	data, err := d.store.Get(ctx, d.location)
	if err != nil {
		return value, err
	}
	value, err = versioned.Unmarshal[T](data)
	if err != nil {
		return value, fmt.Errorf("the work file %s is unreadable: %w", d.location, err)
	}
	return value, nil
}

// NewName returns a name that no other attempt uses, so that one that has lost its lease overwrites nothing.
func NewName(kind string) string { return job.NewOwner() + "." + kind }

// Save stores a value under a new name, and returns that.
func Save[T any](ctx context.Context, s Shelf, kind string, value T) (string, error) {
	name := NewName(kind)
	return name, Open[T](s, name).Write(ctx, value)
}

// Load returns the value that Save stored, or the zero value for an empty name.
func Load[T any](ctx context.Context, s Shelf, name string) (value T, err error) {
	if name == "" {
		return value, nil
	}
	return Open[T](s, name).Read(ctx)
}
