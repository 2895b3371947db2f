package manifests

import (
	"errors"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/twmb/avro"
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

type listRecord struct {
	Path     string `avro:"manifest_path"`
	Length   int64  `avro:"manifest_length"`
	Content  int32  `avro:"content"`
	Added    *int32 `avro:"added_files_count"`
	Existing *int32 `avro:"existing_files_count"`
	Deleted  *int32 `avro:"deleted_files_count"`
}

var listProjection = newProjection[listRecord](true, func(writer *avro.Schema) string {
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [
		{"name": "manifest_path", "type": "string"},
		{"name": "manifest_length", "type": "long"},
		{"name": "content", "type": "int", "default": 0},
		{"name": "added_files_count", "aliases": ["added_data_files_count"], "type": ["null", "int"], "default": null},
		{"name": "existing_files_count", "aliases": ["existing_data_files_count"], "type": ["null", "int"], "default": null},
		{"name": "deleted_files_count", "aliases": ["deleted_data_files_count"], "type": ["null", "int"], "default": null}]}`,
		writer.Root().Name)
})

// DecodeList returns the manifests that a manifest list names.
func DecodeList(location string, data []byte) (list []Listed, err error) {
	err = listProjection.each(data, func(r listRecord) {
		m := Listed{Path: r.Path, Length: r.Length, Deletes: r.Content != 0, Live: -1, Entries: -1}
		if r.Added != nil && r.Existing != nil && r.Deleted != nil && min(*r.Added, *r.Existing, *r.Deleted) >= 0 {
			m.Live = int64(*r.Added) + int64(*r.Existing)
			m.Entries = m.Live + int64(*r.Deleted)
		}
		list = append(list, m)
	})
	if err != nil {
		return nil, fmt.Errorf("manifest list %s is unreadable: %w", location, err)
	}
	return list, nil
}

type pathRecord struct {
	Status int32 `avro:"status"`
	File   struct {
		Path string `avro:"file_path"`
		Size int64  `avro:"file_size_in_bytes"`
	} `avro:"data_file"`
}

var pathProjection = newProjection[pathRecord](false, func(writer *avro.Schema) string {
	root, fileRecord := writer.Root(), "r2"
	for _, field := range root.Fields {
		if field.Name == "data_file" {
			fileRecord = field.Type.Name
		}
	}
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [
		{"name": "status", "type": "int"},
		{"name": "data_file", "type": {"type": "record", "name": %q, "fields": [
			{"name": "file_path", "type": "string"},
			{"name": "file_size_in_bytes", "type": "long"}]}}]}`, root.Name, fileRecord)
})

// DecodePaths visits the live files of a manifest, many times faster than Decode.
// The manifest can prove incomplete after some were visited.
func DecodePaths(m Listed, data []byte, visit func(path string, size int64)) error {
	var entries int64
	var pathless bool
	err := pathProjection.each(data, func(r pathRecord) {
		if entries++; r.File.Path == "" {
			pathless = true
		} else if r.Status != int32(iceberg.EntryStatusDELETED) {
			visit(r.File.Path, r.File.Size)
		}
	})
	if err == nil && pathless {
		err = errors.New("an entry has no path")
	}
	if err == nil {
		err = checkWhole(entries, m.Entries, int64(len(data)), m.Length)
	}
	if err != nil {
		return fmt.Errorf("manifest %s is unreadable: %w", m.Path, err)
	}
	return nil
}

// checkWhole catches Avro that was cut at a block boundary, which reads without
// error. The list's counts can be absent or wrongly zero; its length then decides.
func checkWhole(entries, listedEntries, length, listedLength int64) error {
	if entries < listedEntries || listedEntries <= 0 && length < listedLength {
		return fmt.Errorf("%w after %d entries", errCutShort, entries)
	}
	return nil
}
