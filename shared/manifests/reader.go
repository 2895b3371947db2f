// Package manifests streams the manifests of a snapshot, and checks that each is whole.
package manifests

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"

	"sinter/shared/limits"
	"sinter/shared/objects"
	"sinter/shared/prefetch"
)

const (
	concurrentFetches = 8
	cacheBytes        = 32 << 20
)

// Detail is how much of each entry to decode.
type Detail int

const (
	// WithoutMetrics is the fastest.
	WithoutMetrics Detail = iota
	// WithBounds adds the counts and bounds that filters need.
	WithBounds
	// Whole is the only detail at which an entry can be written again.
	Whole
)

// Reader reads manifests for one operation. Manifests never change, so it
// keeps some for a second pass.
type Reader struct {
	mu     sync.Mutex
	cache  map[string][]byte
	cached int
}

// VerifyList checks that a new manifest list reads back with all that decides which manifests a query opens.
func VerifyList(data []byte, want []iceberg.ManifestFile) error {
	got, err := iceberg.ReadManifestList(bytes.NewReader(data))
	sameBound := func(a, b *[]byte) bool { return (a == nil) == (b == nil) && (a == nil || bytes.Equal(*a, *b)) }
	sameSummary := func(a, b iceberg.FieldSummary) bool {
		return a.ContainsNull == b.ContainsNull && optional(a.ContainsNaN) == optional(b.ContainsNaN) &&
			sameBound(a.LowerBound, b.LowerBound) && sameBound(a.UpperBound, b.UpperBound)
	}
	same := func(a, b iceberg.ManifestFile) bool {
		return a.FilePath() == b.FilePath() && a.ManifestContent() == b.ManifestContent() && a.PartitionSpecID() == b.PartitionSpecID() &&
			a.HasAddedFiles() == b.HasAddedFiles() && a.HasExistingFiles() == b.HasExistingFiles() && slices.EqualFunc(a.Partitions(), b.Partitions(), sameSummary)
	}
	if err == nil && !slices.EqualFunc(got, want, same) {
		err = errors.New("it differs from what was written")
	}
	if err != nil {
		return fmt.Errorf("verification of the new manifest list failed: %w", err)
	}
	return nil
}

// Visit is called for each entry, DELETED ones included.
type Visit func(manifest iceberg.ManifestFile, entry iceberg.ManifestEntry) error

// Each visits the entries of these manifests in order. A manifest can prove
// incomplete after its entries were visited, so act only once Each has returned.
func (r *Reader) Each(ctx context.Context, store objects.Store, list []iceberg.ManifestFile, detail Detail, visit Visit) error {
	type fetched struct {
		manifest iceberg.ManifestFile
		data     []byte
		err      error
	}
	for f := range prefetch.Ordered(ctx, slices.Values(list), concurrentFetches, func(m iceberg.ManifestFile) fetched {
		if err := limits.Check(limits.Manifest, m.Length()); err != nil {
			return fetched{err: fmt.Errorf("manifest %s is unreadable: %w", m.FilePath(), err)}
		}
		data, err := r.get(ctx, store, m.FilePath())
		return fetched{m, data, err}
	}) {
		if f.err != nil {
			return f.err
		}
		if err := Decode(f.manifest, f.data, detail, visit); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *Reader) get(ctx context.Context, store objects.Store, location string) ([]byte, error) {
	r.mu.Lock()
	data, ok := r.cache[location]
	r.mu.Unlock()
	if ok {
		return data, nil
	}
	data, err := store.Get(ctx, location)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && r.cached+len(data) <= cacheBytes {
		if r.cache == nil {
			r.cache = map[string][]byte{}
		}
		r.cache[location], r.cached = data, r.cached+len(data)
	}
	return data, err
}

// Decode visits the entries of one manifest.
func Decode(manifest iceberg.ManifestFile, data []byte, detail Detail, visit Visit) error {
	unreadable := func(err error) error { return fmt.Errorf("manifest %s is unreadable: %w", manifest.FilePath(), err) }
	reader, err := newEntryReader(manifest, data, detail)
	if err != nil {
		return unreadable(err)
	}
	defer reader.Close()
	var entries int64
	for ; ; entries++ {
		entry, err := reader.ReadEntry()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return unreadable(blockRefusal(err))
		}
		if err := visit(manifest, entry); err != nil {
			return err
		}
	}
	listed := max(manifest.AddedDataFiles(), 0) + max(manifest.ExistingDataFiles(), 0) + max(manifest.DeletedDataFiles(), 0)
	if err := checkWhole(entries, int64(listed), int64(len(data)), manifest.Length()); err != nil {
		return unreadable(err)
	}
	return nil
}

func newEntryReader(manifest iceberg.ManifestFile, data []byte, detail Detail) (*iceberg.ManifestReader, error) {
	if err := limits.Check(limits.Manifest, len(data)); err != nil {
		return nil, err
	}
	if detail == Whole {
		return iceberg.NewManifestReader(manifest, bytes.NewReader(data))
	}
	projection := iceberg.ManifestEntryProjection{IncludePruningStats: detail == WithBounds}
	return iceberg.NewManifestReaderWithProjection(manifest, bytes.NewReader(data), projection)
}

// Live reports whether an entry's file is part of the snapshot.
func Live(entry iceberg.ManifestEntry) bool { return entry.Status() != iceberg.EntryStatusDELETED }

// Select returns the manifests of one content that pass keep.
func Select(list []iceberg.ManifestFile, content iceberg.ManifestContent, keep func(iceberg.ManifestFile) bool) []iceberg.ManifestFile {
	return slices.DeleteFunc(slices.Clone(list), func(m iceberg.ManifestFile) bool { return m.ManifestContent() != content || !keep(m) })
}
