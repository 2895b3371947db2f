package manifests

import (
	"github.com/apache/iceberg-go/table"

	"sinter/shared/health"
)

// Outline is where a snapshot lists its files, and what its summary says of them. A figure that the summary lacks is -1.
type Outline struct {
	ID   int64  `json:"id,string"`
	List string `json:"list"`
	// These are totals.
	DataFiles   int64 `json:"data_files"`
	DeleteFiles int64 `json:"delete_files"`
	Rows        int64 `json:"rows"`
	Bytes       int64 `json:"bytes"`
	// Added and Removed count data and delete files together.
	Added   int64 `json:"added"`
	Removed int64 `json:"removed"`
}

// OutlineOf reads a snapshot's summary.
func OutlineOf(s *table.Snapshot) Outline {
	sum := func(keys ...string) int64 {
		total := int64(-1)
		for _, key := range keys {
			if n, counted := health.Count(s, key); counted && n >= 0 {
				total = max(total, 0) + n
			}
		}
		return total
	}
	return Outline{
		ID:          s.SnapshotID,
		List:        s.ManifestList,
		DataFiles:   sum("total-data-files"),
		DeleteFiles: sum("total-delete-files"),
		Rows:        sum("total-records"),
		Bytes:       sum("total-files-size"),
		Added:       sum("added-data-files", "added-delete-files"),
		Removed:     sum("deleted-data-files", "removed-delete-files"),
	}
}

// tally counts live files.
type tally struct{ data, deletes int64 }

func (t tally) total() int64 { return t.data + t.deletes }

// tallyOf adds up a list's counts, and reports whether it has them for every manifest.
func tallyOf(list []Listed) (t tally, counted bool) {
	counted = true
	for _, m := range list {
		switch {
		case m.Entries <= 0:
			counted = false
		case m.Deletes:
			t.deletes += m.Live
		default:
			t.data += m.Live
		}
	}
	return t, counted
}

// shortfall is how many more files the summary counts than were found.
func (o Outline) shortfall(found tally) tally {
	return tally{max(o.DataFiles-found.data, 0), max(o.DeleteFiles-found.deletes, 0)}
}

// agrees reports whether the summary counts exactly the files that were found.
func (o Outline) agrees(found tally) bool {
	return o.DataFiles == found.data && max(o.DeleteFiles, 0) == found.deletes
}

// additions is how many files the summary says that the snapshot added, or -1.
func (o Outline) additions(parent Outline) int64 {
	if o.Added >= 0 || o.DataFiles < 0 || parent.DataFiles < 0 {
		return o.Added
	}
	growth := o.DataFiles + max(o.DeleteFiles, 0) - parent.DataFiles - max(parent.DeleteFiles, 0)
	return max(growth+max(o.Removed, 0), 0)
}
