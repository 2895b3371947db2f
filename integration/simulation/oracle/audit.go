package oracle

import (
	"fmt"
	"slices"
	"strconv"

	"sinter/integration/simulation/format"
)

// auditEntry checks all by which a filtered query could skip a file.
func auditEntry(e *format.Entry, spec format.Spec, size int64, rows []format.Values) error {
	if e.Size != size || e.Rows != int64(len(rows)) {
		return fmt.Errorf("it has %d bytes and %d rows, and its entry says %d and %d", size, len(rows), e.Size, e.Rows)
	}
	nulls := map[int]int64{}
	for _, row := range rows {
		if e.Content == format.Data && !slices.Equal(spec.Partition(row), e.Partition) {
			return fmt.Errorf("the row %v is not of its partition, %v", row, e.Partition)
		}
		for id, value := range row {
			if value == nil {
				nulls[id]++
			} else if !within(value, e.Lower[id], e.Upper[id]) {
				return fmt.Errorf("the value %v lies outside the bounds of field %d", value, id)
			}
		}
	}
	for id, n := range e.Nulls {
		if count, counted := e.Counts[id]; n != nulls[id] || counted && count != e.Rows {
			return fmt.Errorf("field %d has %d nulls in %d values, and its entry says %d in %d", id, nulls[id], e.Rows, n, count)
		}
	}
	return nil
}

func within(value any, lower, upper []byte) bool {
	return (lower == nil || format.Compare(value, lower) >= 0) && (upper == nil || format.Compare(value, upper) <= 0)
}

// auditListing checks all by which a query could skip a manifest, or a writer drop a delete file.
func auditListing(listed format.Manifest, entries []*format.Entry) error {
	var files, rows [3]int64
	for _, e := range entries {
		files[e.Status]++
		rows[e.Status] += e.Rows
		if e.Status == format.Deleted {
			continue
		}
		if e.Sequence < listed.MinSequence || e.Sequence > listed.Sequence {
			return fmt.Errorf("%s has the sequence number %d, outside the list's %d to %d", e.Path, e.Sequence, listed.MinSequence, listed.Sequence)
		}
		if listed.Deletes != (e.Content != format.Data) {
			return fmt.Errorf("%s is in a manifest of the other content", e.Path)
		}
		for i, summary := range listed.Partitions {
			if value := e.Partition[i]; value == nil && !summary.HasNull || value != nil && (summary.Lower == nil || !within(value, summary.Lower, summary.Upper)) {
				return fmt.Errorf("the partition of %s, %v, lies outside the list's summary", e.Path, e.Partition)
			}
		}
	}
	if files != listed.Files || rows != listed.Rows {
		return fmt.Errorf("it has %v files and %v rows by status, and the list says %v and %v", files, rows, listed.Files, listed.Rows)
	}
	return nil
}

// auditView checks what must hold across the manifests of a snapshot.
func auditView(s *format.Snapshot, v *View) error {
	live := map[string]bool{}
	hasVector := map[string]bool{}
	hasID := map[int64]bool{}
	for _, file := range v.Data {
		if live[file.Path] {
			return fmt.Errorf("%s is live twice", file.Path)
		}
		live[file.Path] = true
	}
	for _, d := range v.Deletes {
		if !d.IsVector() {
			continue
		}
		if !live[d.Target] || hasVector[d.Target] {
			return fmt.Errorf("%s has a vector for %s, which is gone or has another", d.Path, d.Target)
		}
		hasVector[d.Target] = true
	}
	for _, row := range v.Rows {
		id, _ := row.Lineage()
		if id != format.None && hasID[id] {
			return fmt.Errorf("two rows have the row id %d", id)
		}
		hasID[id] = true
	}
	for key, total := range Totals(v.Data, v.Deletes) {
		if stated, ok := s.Summary[key]; ok && stated != total {
			return fmt.Errorf("the summary has %s=%s, and the manifests add up to %s", key, stated, total)
		}
	}
	return nil
}

// Totals returns the totals of the summary of a snapshot with these live files.
func Totals(data, deletes []*format.Entry) map[string]string {
	var rows [3]int64
	for _, e := range slices.Concat(data, deletes) {
		rows[e.Content] += e.Rows
	}
	return map[string]string{
		"total-data-files": strconv.Itoa(len(data)), "total-delete-files": strconv.Itoa(len(deletes)),
		"total-records":          strconv.FormatInt(rows[format.Data], 10),
		"total-position-deletes": strconv.FormatInt(rows[format.PositionDeletes], 10),
		"total-equality-deletes": strconv.FormatInt(rows[format.EqualityDeletes], 10),
	}
}
