package main

import (
	"context"
	"iter"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/deletes"
	"sinter/shared/manifests"
	"sinter/shared/objects"
)

// head is the files of the current snapshot.
type head struct {
	list []iceberg.ManifestFile
	// entries are the live ones, by manifest, and live has their paths.
	entries map[string][]iceberg.ManifestEntry
	live    map[string]bool
	// committed has the time of each sequence number.
	committed map[int64]time.Time
}

// follow moves to the current snapshot, and returns the files that it no longer has.
func (h *head) follow(ctx context.Context, store objects.Store, m table.Metadata) (gone []string, err error) {
	s := m.CurrentSnapshot()
	if s == nil {
		*h = head{live: map[string]bool{}, committed: map[int64]time.Time{}}
		return nil, nil
	}
	h.committed[s.SequenceNumber] = time.UnixMilli(s.TimestampMs)
	h.list, err = manifests.List(ctx, store, s.ManifestList)
	if err != nil {
		return nil, err
	}
	before := h.entries
	h.entries = map[string][]iceberg.ManifestEntry{}
	added := map[string]bool{}
	for _, manifest := range h.list {
		entries, known := before[manifest.FilePath()]
		delete(before, manifest.FilePath())
		if !known {
			entries, err = liveEntries(ctx, store, manifest)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				added[entry.DataFile().FilePath()] = true
				h.live[entry.DataFile().FilePath()] = true
			}
		}
		h.entries[manifest.FilePath()] = entries
	}
	for manifest, entries := range before {
		gone = append(gone, manifest)
		for _, entry := range entries {
			if path := entry.DataFile().FilePath(); !added[path] {
				gone = append(gone, path)
				delete(h.live, path)
			}
		}
	}
	return gone, nil
}

func liveEntries(ctx context.Context, store objects.Store, manifest iceberg.ManifestFile) (entries []iceberg.ManifestEntry, _ error) {
	data, err := store.Get(ctx, manifest.FilePath())
	if err != nil {
		return nil, err
	}
	err = manifests.Decode(manifest, data, manifests.Whole, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		if manifests.Live(entry) {
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, err
}

// files yields the live entries of one content.
func (h *head) files(content iceberg.ManifestEntryContent) iter.Seq[iceberg.ManifestEntry] {
	return func(yield func(iceberg.ManifestEntry) bool) {
		for _, manifest := range h.list {
			for _, entry := range h.entries[manifest.FilePath()] {
				if entry.DataFile().ContentType() == content && !yield(entry) {
					return
				}
			}
		}
	}
}

// positionDeletes returns them by their data file. Each has only one.
func (h *head) positionDeletes() map[string][]iceberg.ManifestEntry {
	byTarget := map[string][]iceberg.ManifestEntry{}
	for entry := range h.files(iceberg.EntryContentPosDeletes) {
		target := string(entry.DataFile().LowerBoundValues()[deletes.PathField])
		byTarget[target] = append(byTarget[target], entry)
	}
	return byTarget
}
