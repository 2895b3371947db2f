package manifests

import (
	"errors"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/dustin/go-humanize/english"
)

// Listed is what clean-up needs to know of a manifest. A count that the list lacks is -1.
type Listed struct {
	Path   string
	Length int64
	// Deletes is set for a manifest of delete files.
	Deletes bool
	// Live counts its ADDED and EXISTING entries, and Entries all of them.
	Live, Entries int64
}

// briefProjection decodes what Listed has.
var briefProjection = newProjection[listRecord](true, briefListFields...)

// DecodeList returns the manifests that a manifest list names.
func DecodeList(location string, data []byte) (list []Listed, err error) {
	err = briefProjection.each(data, asDeclared, func(_ *dialect, r *listRecord) error {
		added := orUnknown(r.AddedFiles)
		existing := orUnknown(r.ExistingFiles)
		deleted := orUnknown(r.DeletedFiles)
		list = append(list, newListed(r.Path, r.Length, r.Content != 0, added, existing, deleted))
		return nil
	})
	if err != nil {
		return nil, unreadable("manifest list", location, err)
	}
	return list, nil
}

func listedOf(m iceberg.ManifestFile) Listed {
	deletes := m.ManifestContent() == iceberg.ManifestContentDeletes
	return newListed(m.FilePath(), m.Length(), deletes, m.AddedDataFiles(), m.ExistingDataFiles(), m.DeletedDataFiles())
}

func listedOfAll(list []iceberg.ManifestFile) []Listed {
	listed := make([]Listed, len(list))
	for i, m := range list {
		listed[i] = listedOf(m)
	}
	return listed
}

func newListed(path string, length int64, deletes bool, added, existing, deleted int32) Listed {
	m := Listed{Path: path, Length: length, Deletes: deletes, Live: -1, Entries: -1}
	if min(added, existing, deleted) >= 0 {
		m.Live = int64(added) + int64(existing)
		m.Entries = m.Live + int64(deleted)
	}
	return m
}

type pathRecord struct {
	Status int32 `avro:"status"`
	File   struct {
		Path string `avro:"file_path"`
		Size int64  `avro:"file_size_in_bytes"`
	} `avro:"data_file"`
}

var pathProjection = newProjection[pathRecord](false, statusField, fileField(pathField, sizeField))

var errNoPath = errors.New("an entry has no path")

// DecodePaths visits the live files of a manifest, many times faster than Decode.
// The manifest can prove incomplete after some were visited.
func DecodePaths(m Listed, data []byte, visit func(path string, size int64)) error {
	var entries int64
	fixed, _ := framingOf(data, -1, nil) // where both framings fit, they differ only in partitions and row counts
	err := pathProjection.each(data, fixed, func(_ *dialect, r *pathRecord) error {
		entries++
		if r.File.Path == "" {
			return errNoPath
		}
		if r.Status != int32(iceberg.EntryStatusDELETED) {
			visit(r.File.Path, r.File.Size)
		}
		return nil
	})
	if err == nil {
		err = m.checkWhole(entries, int64(len(data)))
	}
	if err != nil {
		return unreadable("manifest", m.Path, err)
	}
	return nil
}

// checkWhole catches a manifest that was cut at a block boundary, which reads without error.
// Writers get both the list's counts and its length wrong, so either may vouch for it.
func (m Listed) checkWhole(entries, length int64) error {
	seemsShort := entries < m.Entries || length < m.Length
	countsVouch := entries == m.Entries && entries > 0
	lengthVouches := length == m.Length
	if seemsShort && !countsVouch && !lengthVouches {
		return fmt.Errorf("it may be cut short: it has %s in %d bytes, and its manifest list says %d in %d",
			english.Plural(int(entries), "entry", "entries"), length, max(m.Entries, 0), m.Length)
	}
	return nil
}
