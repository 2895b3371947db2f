package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// EncodeList returns the verified manifest list of a new snapshot of the table.
// In version 3 it also notes in the snapshot the row ids that its manifests were given.
func EncodeList(m table.Metadata, s *table.Snapshot, list []iceberg.ManifestFile) ([]byte, error) {
	version := m.Version()
	keys := map[string]string{"format-version": strconv.Itoa(version), "snapshot-id": fmt.Sprint(s.SnapshotID), "parent-snapshot-id": "null"}
	if s.ParentSnapshotID != nil {
		keys["parent-snapshot-id"] = fmt.Sprint(*s.ParentSnapshotID)
	}
	if version >= 2 {
		keys["sequence-number"] = fmt.Sprint(s.SequenceNumber)
	}
	records := make([]*listRecord, len(list))
	for i, manifest := range list {
		records[i] = listRecordOf(manifest)
		records[i].assignSequence(s)
	}
	if version >= 3 {
		first := m.NextRowID()
		keys["first-row-id"] = fmt.Sprint(first)
		s.FirstRowID = &first
		s.AddedRows = new(assignRowIDs(records, first))
	}
	var data bytes.Buffer
	w, err := newContainer(&data, listSchema(version), keys)
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		if err := w.Encode(r); err != nil {
			return nil, fmt.Errorf("list the manifest %s: %w", r.Path, err)
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return data.Bytes(), VerifyList(data.Bytes(), list)
}

func listRecordOf(m iceberg.ManifestFile) *listRecord {
	r := &listRecord{
		Path:          m.FilePath(),
		Length:        m.Length(),
		Spec:          m.PartitionSpecID(),
		Content:       int32(m.ManifestContent()),
		Sequence:      m.SequenceNum(),
		LeastSequence: m.MinSequenceNum(),
		SnapshotID:    m.SnapshotID(),
		AddedFiles:    known(m.AddedDataFiles()),
		ExistingFiles: known(m.ExistingDataFiles()),
		DeletedFiles:  known(m.DeletedDataFiles()),
		AddedRows:     known(m.AddedRows()),
		ExistingRows:  known(m.ExistingRows()),
		DeletedRows:   known(m.DeletedRows()),
		FirstRow:      m.FirstRowID(),
	}
	if key := m.KeyMetadata(); len(key) > 0 {
		r.Key = &key
	}
	// An empty array of summaries fails Java's filters on a partitioned table, where null says that there are none.
	if summaries := m.Partitions(); summaries != nil {
		records := make([]summaryRecord, len(summaries))
		for i, s := range summaries {
			records[i] = summaryRecord{Null: new(s.ContainsNull), NaN: s.ContainsNaN, Lower: s.LowerBound, Upper: s.UpperBound}
		}
		r.Summaries = &records
	}
	return r
}

// assignSequence gives a snapshot's own manifests its sequence number.
func (r *listRecord) assignSequence(s *table.Snapshot) {
	if r.SnapshotID != s.SnapshotID {
		return
	}
	if r.Sequence == unassigned {
		r.Sequence = s.SequenceNumber
	}
	if r.LeastSequence == unassigned {
		r.LeastSequence = s.SequenceNumber
	}
}

// assignRowIDs gives a range to each data manifest that has none, and returns how many ids that took.
func assignRowIDs(records []*listRecord, first int64) (taken int64) {
	for _, r := range records {
		if r.Content == int32(iceberg.ManifestContentData) && r.FirstRow == nil {
			r.FirstRow = new(first + taken)
			taken += orZero(r.AddedRows) + orZero(r.ExistingRows)
		}
	}
	return taken
}

// VerifyList checks that a new manifest list reads back with all that decides which manifests a query opens.
func VerifyList(data []byte, want []iceberg.ManifestFile) error {
	got, err := decodeManifests(data)
	if err == nil && !slices.EqualFunc(got, want, readsAlike) {
		err = errors.New("it differs from what was written")
	}
	if err != nil {
		return fmt.Errorf("verification of the new manifest list failed: %w", err)
	}
	return nil
}

func readsAlike(a, b iceberg.ManifestFile) bool {
	sameBound := func(a, b *[]byte) bool { return (a == nil) == (b == nil) && bytes.Equal(orZero(a), orZero(b)) }
	sameSummary := func(a, b iceberg.FieldSummary) bool {
		return a.ContainsNull == b.ContainsNull && reflect.DeepEqual(a.ContainsNaN, b.ContainsNaN) &&
			sameBound(a.LowerBound, b.LowerBound) && sameBound(a.UpperBound, b.UpperBound)
	}
	return a.FilePath() == b.FilePath() && a.ManifestContent() == b.ManifestContent() && a.PartitionSpecID() == b.PartitionSpecID() &&
		a.HasAddedFiles() == b.HasAddedFiles() && a.HasExistingFiles() == b.HasExistingFiles() &&
		slices.EqualFunc(a.Partitions(), b.Partitions(), sameSummary)
}
