package statistics

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/health"
)

const (
	// ownPrefix starts the name of each of sinter's Puffin files.
	ownPrefix = "sinter-"

	ndvKey = "ndv"
	// In such a file, a sketch that has these two properties holds every row of the snapshot.
	// They say in what type its values were hashed, and about how many of its rows are gone.
	typeKey    = "sinter.hashed-as"
	removedKey = "sinter.removed-rows"
)

// hashedAs is equal for two types if their values have the same bytes.
func hashedAs(t iceberg.Type) string {
	if _, isDecimal := t.(iceberg.DecimalType); isDecimal {
		return "decimal"
	}
	return t.String()
}

// columnOf returns the field id of a blob that is the sketch of one column.
func columnOf(blob table.BlobMetadata) (int, bool) {
	if blob.Type != table.BlobTypeApacheDatasketchesThetaV1 || len(blob.Fields) != 1 {
		return 0, false
	}
	return int(blob.Fields[0]), true
}

// pedigree is what is known of a sketch that holds every row of its snapshot.
type pedigree struct {
	hashedAs string
	removed  int64
}

// pedigreeOf vouches for sinter's sketches and for Spark's, which names its file after the snapshot that it counted.
// Trino's may lack rows: at each insert it extends the latest sketch, whatever other engines have added since.
func pedigreeOf(m table.Metadata, file table.StatisticsFile, blob table.BlobMetadata) (p pedigree, whole bool) {
	id, isSketch := columnOf(blob)
	name := path.Base(file.StatisticsPath)
	switch {
	case !isSketch || blob.Properties[ndvKey] == "" || file.KeyMetadata != nil:
		return p, false
	case strings.HasPrefix(name, ownPrefix):
		removed, err := strconv.ParseInt(blob.Properties[removedKey], 10, 64)
		return pedigree{blob.Properties[typeKey], removed}, err == nil
	case !strings.HasPrefix(name, fmt.Sprint(blob.SnapshotID, "-")):
		return p, false
	}
	p.hashedAs = typeAt(m, blob.SnapshotID, id)
	// Spark hashes a UUID's text, where the spec and Trino take its 16 bytes.
	return p, p.hashedAs != "" && p.hashedAs != hashedAs(iceberg.UUIDType{})
}

// MayHoldRemovedRows reports whether a file has a sketch that may have the hashes of rows which its snapshot lacks.
func MayHoldRemovedRows(m table.Metadata, file table.StatisticsFile) bool {
	return slices.ContainsFunc(file.BlobMetadata, func(blob table.BlobMetadata) bool {
		if blob.Type != table.BlobTypeApacheDatasketchesThetaV1 {
			return false
		}
		p, whole := pedigreeOf(m, file, blob)
		return !whole || p.removed > 0
	})
}

// typeAt returns how a column was hashed at a snapshot. If that has expired, it is known only for a column that was never promoted.
func typeAt(m table.Metadata, snapshotID int64, id int) (found string) {
	s := m.SnapshotByID(snapshotID)
	for _, schema := range m.Schemas() {
		t, has := schema.FindTypeByID(id)
		isAnother := s != nil && s.SchemaID != nil && *s.SchemaID != schema.ID
		switch {
		case !has || isAnother:
		case found != "" && found != hashedAs(t):
			return ""
		default:
			found = hashedAs(t)
		}
	}
	return found
}

// basis is the earlier sketches that a count starts from. Its zero value counts everything anew.
type basis struct {
	file table.StatisticsFile
	// sketched are the columns that have a sketch in it, and added those that the table got after it.
	sketched, added []int
	// since is the last snapshot that has the same rows as the file's.
	since   *table.Snapshot
	removed int64
}

func (b basis) continued() []int {
	return slices.Sorted(slices.Values(slices.Concat(b.sketched, b.added)))
}

// wish is what a basis is chosen for.
type wish struct {
	target  *table.Snapshot
	columns []iceberg.NestedField
	// tolerance is how many removed rows a sketch may still hold.
	tolerance int64
	// unreadable has the paths of the files that have turned out to be of no use.
	unreadable []string
}

// chooseBasis returns the statistics of the ancestor that spares the most columns a full count, and of those the nearest.
func chooseBasis(m table.Metadata, w wish) (best basis) {
	files := filesOf(m)
	if len(files) == 0 {
		return best
	}
	var removed int64
	since := w.target
	changes := newColumnChanges(m, w.columns)
	for s := range health.Ancestors(m, w.target) {
		if since == nil {
			since = s
		}
		if file, has := files[s.SnapshotID]; has && !slices.Contains(w.unreadable, file.StatisticsPath) {
			b := basisIn(m, file, s, w, removed, changes)
			b.since = since
			if len(b.sketched) > 0 && len(b.continued()) > len(best.continued()) {
				best = b
			}
		}
		more, known := removedBy(m, s)
		removed += more
		if !known || removed > w.tolerance || len(best.sketched)+len(best.added) == len(w.columns) {
			break
		}
		if !keepsRows(s) {
			since = nil
		}
		changes.pass(m, s)
	}
	return best
}

func filesOf(m table.Metadata) map[int64]table.StatisticsFile {
	files := map[int64]table.StatisticsFile{}
	for file := range m.Statistics() {
		files[file.SnapshotID] = file
	}
	return files
}

// basisIn finds the columns that can start from the file of a snapshot, after which so many rows were removed.
func basisIn(m table.Metadata, file table.StatisticsFile, s *table.Snapshot, w wish, removedSince int64, changes columnChanges) basis {
	b := basis{file: file, removed: removedSince}
	pedigrees := map[int]pedigree{}
	for _, blob := range file.BlobMetadata {
		if p, whole := pedigreeOf(m, file, blob); whole {
			pedigrees[int(blob.Fields[0])] = p
		}
	}
	for _, column := range w.columns {
		p, whole := pedigrees[column.ID]
		switch {
		case whole && changes.wasDropped(column.ID):
		case whole && p.hashedAs == hashedAs(column.Type) && p.removed+removedSince <= w.tolerance:
			b.sketched = append(b.sketched, column.ID)
			b.removed = max(b.removed, p.removed+removedSince)
		case !whole && changes.wasAllNull(s, column.ID):
			b.added = append(b.added, column.ID)
		}
	}
	return b
}
