// Package filestore keeps objects in the local file system.
package filestore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"sinter/shared/limits"
	"sinter/shared/objects"
)

// Store serves file:// locations and absolute paths.
type Store struct{}

// Get implements objects.Store.
func (Store) Get(ctx context.Context, location string) ([]byte, error) {
	path, err := resolve(ctx, location)
	if err != nil {
		return nil, describe("read", location, err)
	}
	if info, err := os.Stat(path); err == nil && info.Size() > limits.WholeFile.Most {
		return nil, describe("read", location, limits.WholeFile.Refusal())
	}
	data, err := os.ReadFile(path)
	return data, describe("read", location, err)
}

// ReadAt implements objects.Store.
func (Store) ReadAt(ctx context.Context, location string, offset int64, into []byte) error {
	path, err := resolve(ctx, location)
	if err != nil {
		return describe("read", location, err)
	}
	f, err := os.Open(path)
	if err != nil {
		return describe("read", location, err)
	}
	defer f.Close()
	_, err = f.ReadAt(into, offset)
	return describe("read", location, err)
}

// Create implements objects.Store.
func (Store) Create(ctx context.Context, location string) (objects.Writer, error) {
	path, err := resolve(ctx, location)
	if err != nil {
		return nil, describe("write", location, err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, describe("write", location, err)
	}
	// Not os.CreateTemp: its mode 0600 would hide the file from other engines' users.
	f, err := os.OpenFile(uploadPath(path, rand.Text()[:8]), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, describe("write", location, err)
	}
	return &writer{file: f, path: path}, nil
}

// Delete implements objects.Store.
func (Store) Delete(ctx context.Context, location string) error {
	path, err := resolve(ctx, location)
	if err != nil {
		return describe("delete", location, err)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return describe("delete", location, err)
	}
	return nil
}

// DeleteMany implements objects.Store.
func (s Store) DeleteMany(ctx context.Context, locations []string) (map[string]error, error) {
	failed := map[string]error{}
	for _, location := range locations {
		if err := s.Delete(ctx, location); err != nil {
			failed[location] = err
		}
	}
	if err := ctx.Err(); err != nil {
		return failed, fmt.Errorf("delete %s: %w", objects.BatchName(locations), err)
	}
	return failed, nil
}

// Size implements objects.Store.
func (Store) Size(ctx context.Context, location string) (int64, error) {
	path, err := resolve(ctx, location)
	if err != nil {
		return 0, describe("read", location, err)
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, describe("read", location, err)
	}
	return info.Size(), nil
}

// AbortUpload implements objects.Store.
func (s Store) AbortUpload(ctx context.Context, location, upload string) error {
	return s.Delete(ctx, uploadPath(location, upload))
}

// uploadPath is the hidden name under which a file is written until it is finished.
func uploadPath(path, upload string) string {
	folder, name := objects.Split(path)
	return folder + "/." + name + uploadMark + upload
}

const uploadMark = ".sinter-"

func resolve(ctx context.Context, location string) (string, error) {
	path, ok := objects.LocalPath(location)
	if !ok {
		return "", errors.New("it is not an absolute local path")
	}
	return path, ctx.Err()
}

// describe names the operation and the location, in place of the path that os names.
func describe(operation, location string, err error) error {
	var pathErr *fs.PathError
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		err = objects.ErrNotFound
	case errors.Is(err, io.EOF):
		err = objects.ErrTooShort
	case errors.As(err, &pathErr):
		err = pathErr.Err
	}
	return fmt.Errorf("%s %s: %w", operation, location, err)
}
