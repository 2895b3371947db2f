package format

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// The statuses of an entry.
const (
	Existing = iota
	Added
	Deleted
)

// The contents of a file.
const (
	Data = iota
	PositionDeletes
	EqualityDeletes
)

// Entry is a file in a manifest.
type Entry struct {
	Status                           int64
	Snapshot, Sequence, FileSequence int64

	Content      int64
	Path, Format string
	Spec         int
	Partition    []any
	Rows, Size   int64
	FirstRowID   int64

	Counts, Nulls map[int]int64
	Lower, Upper  map[int][]byte

	Keys []int
	// Target is the one data file that deletes refer to. Offset and Length place a vector in its file.
	Target         string
	Offset, Length int64
}

// IsVector reports whether the entry is a deletion vector.
func (e *Entry) IsVector() bool { return e.Format == "PUFFIN" }

// Beside reports whether two files are in one partition of one spec.
func (e *Entry) Beside(other *Entry) bool {
	return e.Spec == other.Spec && slices.Equal(e.Partition, other.Partition)
}

// ReadManifest returns a manifest's entries, with all that they inherit.
func ReadManifest(data []byte, in Manifest, spec Spec) ([]*Entry, error) {
	records, err := readAvro(data)
	entries, nextRowID := make([]*Entry, len(records)), in.FirstRowID
	for i, r := range records {
		e := readEntry(r, spec)
		if e.Snapshot == None {
			e.Snapshot = in.Snapshot
		}
		if e.Sequence == None && e.Status != Added && in.Sequence > 0 {
			return nil, fmt.Errorf("the entry of %s is not new, and has no sequence number", e.Path)
		}
		if e.Sequence == None {
			e.Sequence = in.Sequence
		}
		if e.FileSequence == None {
			e.FileSequence = in.Sequence
		}
		if e.FirstRowID == None && nextRowID != None && e.Status != Deleted {
			e.FirstRowID, nextRowID = nextRowID, nextRowID+e.Rows
		}
		entries[i] = e
	}
	return entries, err
}

func readEntry(r record, spec Spec) *Entry {
	f := r["data_file"].(record)
	e := &Entry{
		Status: number(r["status"]), Snapshot: number(r["snapshot_id"]), Sequence: number(r["sequence_number"]), FileSequence: number(r["file_sequence_number"]),
		Content: max(number(f["content"]), Data), Path: f["file_path"].(string), Format: f["file_format"].(string), Spec: spec.ID,
		Rows: number(f["record_count"]), Size: number(f["file_size_in_bytes"]), FirstRowID: number(f["first_row_id"]),
		Counts: readMap[int64](f["value_counts"]), Nulls: readMap[int64](f["null_value_counts"]),
		Lower: readMap[[]byte](f["lower_bounds"]), Upper: readMap[[]byte](f["upper_bounds"]),
		Offset: number(f["content_offset"]), Length: number(f["content_size_in_bytes"]),
	}
	e.Target, _ = f["referenced_data_file"].(string)
	for _, field := range spec.Fields {
		e.Partition = append(e.Partition, plain(f["partition"].(record)[field.Name]))
	}
	for _, id := range items(f["equality_ids"]) {
		e.Keys = append(e.Keys, int(number(id)))
	}
	return e
}

// WriteManifest encodes entries of one spec, all of data or all of deletes, for the snapshot s.
func WriteManifest(m *Metadata, s Snapshot, path string, entries []*Entry) (Manifest, []byte, error) {
	schema, spec := m.Schema(), m.Spec(entries[0].Spec)
	listed := Manifest{
		Path: path, Spec: spec.ID, Deletes: entries[0].Content != Data,
		Snapshot: s.ID, Sequence: s.Sequence, MinSequence: s.Sequence, FirstRowID: None,
	}
	var records []record
	for _, e := range entries {
		listed.Files[e.Status]++
		listed.Rows[e.Status] += e.Rows
		if e.Status != Deleted && e.Sequence != None {
			listed.MinSequence = min(listed.MinSequence, e.Sequence)
		}
		records = append(records, e.record(spec))
	}
	for i, field := range spec.Fields {
		var values []any
		for _, e := range entries {
			values = append(values, e.Partition[i])
		}
		source, _ := schema.Field(field.Source)
		lower, upper, nulls := measure(source, values)
		listed.Partitions = append(listed.Partitions, Summary{nulls > 0, lower, upper})
	}
	schemaJSON, _ := json.Marshal(schema)
	specJSON, _ := json.Marshal(spec.Fields)
	data, err := writeAvro(manifestSchema(m.Version, schema, spec), map[string]string{
		"schema": string(schemaJSON), "schema-id": strconv.Itoa(schema.ID), "partition-spec": string(specJSON), "partition-spec-id": strconv.Itoa(spec.ID),
		"format-version": strconv.Itoa(m.Version), "content": map[bool]string{false: "data", true: "deletes"}[listed.Deletes],
	}, records)
	listed.Length = int64(len(data))
	return listed, data, err
}

// record has the fields of every version. The schema picks among them.
func (e *Entry) record(spec Spec) record {
	partition := record{}
	for i, field := range spec.Fields {
		partition[field.Name] = e.Partition[i]
	}
	f := record{
		"content": e.Content, "file_path": e.Path, "file_format": e.Format, "partition": partition,
		"record_count": e.Rows, "file_size_in_bytes": e.Size, "block_size_in_bytes": 1 << 26, "first_row_id": optional(e.FirstRowID),
		"value_counts": writeMap(e.Counts), "null_value_counts": writeMap(e.Nulls), "lower_bounds": writeMap(e.Lower), "upper_bounds": writeMap(e.Upper),
	}
	if e.Keys != nil {
		f["equality_ids"] = e.Keys
	}
	if e.Target != "" {
		f["referenced_data_file"] = e.Target
	}
	if e.IsVector() {
		f["content_offset"], f["content_size_in_bytes"] = e.Offset, e.Length
	}
	return record{"status": e.Status, "snapshot_id": e.Snapshot, "sequence_number": optional(e.Sequence), "file_sequence_number": optional(e.FileSequence), "data_file": f}
}
