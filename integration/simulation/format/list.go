package format

import "strconv"

// Manifest is an entry of a manifest list.
type Manifest struct {
	Path    string
	Length  int64
	Spec    int
	Deletes bool

	Snapshot, Sequence, MinSequence, FirstRowID int64
	// Files and Rows are counts by status.
	Files, Rows [3]int64
	Partitions  []Summary
}

// Summary bounds one partition field in a manifest.
type Summary struct {
	HasNull      bool
	Lower, Upper []byte
}

var statusNames = [3]string{Existing: "existing", Added: "added", Deleted: "deleted"}

// ReadList decodes a manifest list.
func ReadList(data []byte) ([]Manifest, error) {
	records, err := readAvro(data)
	list := make([]Manifest, len(records))
	for i, r := range records {
		m := Manifest{
			Path: r["manifest_path"].(string), Length: number(r["manifest_length"]), Spec: int(number(r["partition_spec_id"])), Deletes: number(r["content"]) > 0,
			Snapshot: number(r["added_snapshot_id"]), Sequence: max(number(r["sequence_number"]), 0), MinSequence: max(number(r["min_sequence_number"]), 0),
			FirstRowID: number(r["first_row_id"]),
		}
		for status, name := range statusNames {
			// Version 1 writers spell the counts in two ways.
			m.Files[status] = max(number(r[name+"_files_count"]), number(r[name+"_data_files_count"]))
			m.Rows[status] = number(r[name+"_rows_count"])
		}
		for _, item := range items(r["partitions"]) {
			lower, _ := item.(record)["lower_bound"].([]byte)
			upper, _ := item.(record)["upper_bound"].([]byte)
			m.Partitions = append(m.Partitions, Summary{item.(record)["contains_null"].(bool), lower, upper})
		}
		list[i] = m
	}
	return list, err
}

// WriteList encodes the manifest list of s. In version 3 it gives row ids to the manifests that have none, and counts them in s.
func WriteList(version int, s *Snapshot, list []Manifest) ([]byte, error) {
	var records []record
	for _, m := range list {
		if version >= 3 && !m.Deletes && m.FirstRowID == None {
			m.FirstRowID = s.FirstRowID + s.AddedRows
			s.AddedRows += m.Rows[Added] + m.Rows[Existing]
		}
		records = append(records, m.record())
	}
	return writeAvro(listSchema(version), map[string]string{"format-version": strconv.Itoa(version), "snapshot-id": strconv.FormatInt(s.ID, 10)}, records)
}

func (m Manifest) record() record {
	partitions := []any{}
	for _, p := range m.Partitions {
		summary := record{"contains_null": p.HasNull}
		if p.Lower != nil {
			summary["lower_bound"], summary["upper_bound"] = p.Lower, p.Upper
		}
		partitions = append(partitions, summary)
	}
	r := record{
		"manifest_path": m.Path, "manifest_length": m.Length, "partition_spec_id": m.Spec, "content": 0, "added_snapshot_id": m.Snapshot,
		"sequence_number": m.Sequence, "min_sequence_number": m.MinSequence, "first_row_id": optional(m.FirstRowID), "partitions": partitions,
	}
	if m.Deletes {
		r["content"] = 1
	}
	for status, name := range statusNames {
		r[name+"_files_count"], r[name+"_rows_count"] = m.Files[status], m.Rows[status]
	}
	return r
}
