package work

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/versioned"
)

// Area is a folder of sinter's own, outside every table.
type Area struct {
	Store  objects.Store
	Folder string
}

// Plan returns the plan of a chunk.
func (a Area) Plan(job string, chunk int) Document[Plan] {
	return Open[Plan](a.Shelf(job), fmt.Sprintf("%d.plan", chunk))
}

// Result returns the result of one attempt at a chunk.
func (a Area) Result(job string, chunk int, attempt string) Document[Result] {
	return Open[Result](a.Shelf(job), fmt.Sprintf("%d-%s.result", chunk, attempt))
}

// Trail returns the trail of one attempt at a chunk.
func (a Area) Trail(job string, chunk int, attempt string) Document[Trail] {
	return Open[Trail](a.Shelf(job), fmt.Sprintf("%d-%s.trail", chunk, attempt))
}

// Shelf is the files of one job.
type Shelf struct {
	Store  objects.Store
	prefix string
}

// Shelf returns the files of a job.
func (a Area) Shelf(job string) Shelf { return Shelf{a.Store, objects.Join(a.Folder, job+".")} }

// Location returns where a file of the shelf is.
func (s Shelf) Location(name string) string { return s.prefix + name }

// NewName returns a name that no other attempt uses, so that one that has lost its lease overwrites nothing.
func NewName(kind string) string { return job.NewOwner() + "." + kind }

// Clear removes every file of the shelf.
func (s Shelf) Clear(ctx context.Context) error {
	for page, err := range s.Store.List(ctx, s.prefix, "") {
		if err != nil {
			return err
		}
		var locations []string
		for _, object := range page {
			locations = append(locations, object.Location)
		}
		if failed, err := s.Store.DeleteMany(ctx, locations); err != nil || len(failed) > 0 {
			return errors.Join(append(slices.Collect(maps.Values(failed)), err)...)
		}
	}
	return nil
}

// Document is a value on a shelf.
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
		return err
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
		return value, fmt.Errorf("%s is unreadable: %w", d.location, err)
	}
	return value, nil
}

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
