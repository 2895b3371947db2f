package custody

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"sinter/shared/objects"
)

const (
	// endBytes from the start hold the UUID, and from the end mostly the parent, of metadata that can run to hundreds of megabytes.
	endBytes    = 4 << 10
	maxInflated = 1 << 30
)

var (
	uuidField = regexp.MustCompile(`"(?:table|view)-uuid"\s*:\s*"([0-9a-fA-F-]{36})"`)
	// logEntry matches an entry of the metadata log, whose last is the file's parent.
	logEntry = regexp.MustCompile(`"metadata-file"\s*:\s*("(?:[^"\\]|\\.)*")`)
)

// parentOf returns the metadata file that this one replaced, or "" if it names none or is gone.
func parentOf(ctx context.Context, store objects.Store, file objects.Object) (string, error) {
	return search(ctx, store, file, max(0, file.Size-endBytes), findParent)
}

func findParent(data []byte) (parent string) {
	if all := logEntry.FindAllSubmatch(inflate(data), -1); all != nil {
		_ = json.Unmarshal(all[len(all)-1][1], &parent) // what is not JSON names no parent
	}
	return parent
}

// ownerOf returns the UUID in a metadata file, or "" if it has none or is gone.
func ownerOf(ctx context.Context, store objects.Store, file objects.Object) (string, error) {
	return search(ctx, store, file, 0, findUUID)
}

func findUUID(data []byte) string {
	if m := uuidField.FindSubmatch(inflate(data)); m != nil {
		return string(m[1])
	}
	return ""
}

// search tries endBytes from offset first, and reads the whole file only if they hold no answer.
func search(ctx context.Context, store objects.Store, file objects.Object, offset int64, find func([]byte) string) (string, error) {
	var data []byte
	var err error
	// An inventory report may give no size, or an old one.
	if file.Size > endBytes {
		data, err = objects.GetRange(ctx, store, file.Location, offset, endBytes)
	}
	found := find(data)
	readable := err == nil || errors.Is(err, objects.ErrTooShort)
	if found == "" && readable {
		data, err = store.Get(ctx, file.Location)
		found = find(data)
	}
	if errors.Is(err, objects.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("check a metadata file that the table does not track: %w", err)
	}
	return found, nil
}

// inflate unpacks gzipped metadata, and returns any other as it is.
func inflate(data []byte) []byte {
	if r, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(r, maxInflated)) // a head ends in an error
	}
	return data
}
