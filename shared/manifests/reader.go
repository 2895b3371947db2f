// Package manifests streams the manifests of a snapshot, and checks that each is whole.
package manifests

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"

	"sinter/shared/job"
	"sinter/shared/limits"
	"sinter/shared/objects"
	"sinter/shared/objects/wholeread"
	"sinter/shared/prefetch"
)

const (
	concurrentFetches = 8
	// Small manifests are fetched more at a time: as many as fit in fetchedBytes, up to mostFetches.
	mostFetches  = 32
	fetchedBytes = 8 << 20
	cacheBytes   = 32 << 20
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
	for f := range prefetch.Ordered(ctx, slices.Values(list), fetchesAhead(list), func(m iceberg.ManifestFile) fetched {
		if err := limits.Check(limits.Manifest, m.Length()); err != nil {
			return fetched{err: unreadable("manifest", m.FilePath(), err)}
		}
		data, err := r.get(ctx, store, m)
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

func fetchesAhead(list []iceberg.ManifestFile) int {
	var largest int64
	for _, m := range list {
		largest = max(largest, m.Length())
	}
	if largest == 0 { // the lengths are unknown
		return concurrentFetches
	}
	return int(min(max(fetchedBytes/largest, concurrentFetches), mostFetches))
}

func (r *Reader) get(ctx context.Context, store objects.Store, m iceberg.ManifestFile) ([]byte, error) {
	location := m.FilePath()
	r.mu.Lock()
	data, ok := r.cache[location]
	r.mu.Unlock()
	if ok {
		return data, nil
	}
	data, err := Fetch(ctx, store, listedOf(m))
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && r.cached+len(data) <= cacheBytes {
		if r.cache == nil {
			r.cache = map[string][]byte{}
		}
		r.cache[location] = data
		r.cached += len(data)
	}
	return data, err
}

// Fetch returns a manifest's bytes. If they are not as many as its list says, the
// store's own figure tells a short read, which is worth another try, from a wrong length.
func Fetch(ctx context.Context, store objects.Store, m Listed) ([]byte, error) {
	data, err := store.Get(ctx, m.Path)
	if err != nil || int64(len(data)) == m.Length {
		return data, err
	}
	return data, wholeread.Check(ctx, store, m.Path, data)
}

// Decode visits the entries of one manifest. As in Java, the list says what it holds, and its own header is not asked.
func Decode(manifest iceberg.ManifestFile, data []byte, detail Detail, visit Visit) error {
	fixed, certain := framingOf(data, manifest.AddedRows()+manifest.ExistingRows()+manifest.DeletedRows(), manifest.Partitions())
	if !certain {
		return unreadable("manifest", manifest.FilePath(), errFraming)
	}
	var entries int64
	var stopped error
	inherited := inheritanceOf(manifest)
	err := entryProjections[detail].each(data, fixed, func(d *dialect, r *entryRecord) error {
		entries++
		entry, err := inherited.entry(d, r)
		if err != nil {
			return err
		}
		stopped = visit(manifest, entry)
		return stopped
	})
	if stopped != nil {
		return stopped
	}
	if err == nil {
		err = listedOf(manifest).checkWhole(entries, int64(len(data)))
	}
	if err != nil {
		return unreadable("manifest", manifest.FilePath(), err)
	}
	return nil
}

// lasting is an error that another try would repeat, and so a job.Refusal too.
type lasting struct{ error }

func (l lasting) Unwrap() []error { return []error{l.error, job.Refusal(l.Error())} }

func unreadable(kind, location string, cause error) error {
	return lasting{fmt.Errorf("%s %s is unreadable: %w", kind, location, cause)}
}

// Live reports whether an entry's file is part of the snapshot.
func Live(entry iceberg.ManifestEntry) bool { return entry.Status() != iceberg.EntryStatusDELETED }

// Select returns the manifests of one content that pass keep.
func Select(list []iceberg.ManifestFile, content iceberg.ManifestContent, keep func(iceberg.ManifestFile) bool) []iceberg.ManifestFile {
	return slices.DeleteFunc(slices.Clone(list), func(m iceberg.ManifestFile) bool { return m.ManifestContent() != content || !keep(m) })
}
