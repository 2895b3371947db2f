// Package deletes decides whether any delete file can apply to a data file,
// by the Iceberg spec's rules. Where metadata leaves doubt, it says yes.
package deletes

import (
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"

	"sinter/shared/partition"
)

// pathFieldID is the file_path column of a position-delete file.
const pathFieldID = 2147483546

// Index holds the scopes of delete files. Sequence numbers are data sequence numbers.
type Index struct {
	specs partition.Specs
	// The newest sequence number of each scope; absent means none, as 0 is a real number.
	equality map[partition.Key]int64
	byPath   map[string]int64
	byRange  map[partition.Key]map[pathRange]int64
}

// everywhere is the scope of an equality delete under an unpartitioned spec.
const everywhere partition.Key = ""

// pathRange bounds the paths that a position-delete file names. The zero value is all paths.
type pathRange struct{ low, high string }

// NewIndex returns an empty index.
func NewIndex(specs partition.Specs) *Index {
	return &Index{specs, map[partition.Key]int64{}, map[string]int64{}, map[partition.Key]map[pathRange]int64{}}
}

// Add takes in a live delete file, read with its bounds.
func (x *Index) Add(entry iceberg.ManifestEntry) error {
	file, sequence := entry.DataFile(), entry.SequenceNum()
	if sequence < 0 {
		return fmt.Errorf("delete file %s has no sequence number", file.FilePath())
	}
	p, err := x.specs.Of(file)
	if err != nil {
		return err
	}
	key := p.Key()
	if file.ContentType() == iceberg.EntryContentEqDeletes {
		if x.specs[p.Spec].IsUnpartitioned() {
			key = everywhere
		}
		raise(x.equality, key, sequence)
		return nil
	}
	paths := pathRange{string(file.LowerBoundValues()[pathFieldID]), string(file.UpperBoundValues()[pathFieldID])}
	if paths.low == "" || paths.low > paths.high {
		paths = pathRange{}
	}
	if named := file.ReferencedDataFile(); named != nil && *named != "" {
		raise(x.byPath, *named, sequence)
		return nil
	}
	if paths.low == paths.high {
		// Java takes equal bounds for a file's name, whatever the partition.
		raise(x.byPath, paths.low, sequence)
		// Without an extension, they may also have been truncated without rounding up.
		if strings.HasSuffix(paths.low, ".parquet") {
			return nil
		}
	}
	if x.byRange[key] == nil {
		x.byRange[key] = map[pathRange]int64{}
	}
	raise(x.byRange[key], paths, sequence)
	return nil
}

func raise[K comparable](newest map[K]int64, key K, sequence int64) {
	newest[key] = max(newest[key], sequence)
}

// MayApply reports whether a delete can remove rows of this data file.
func (x *Index) MayApply(path string, in partition.Key, sequence int64) bool {
	if x.equality[in] > sequence || x.equality[everywhere] > sequence {
		return true
	}
	if newest, ok := x.byPath[path]; ok && newest >= sequence {
		return true
	}
	for paths, newest := range x.byRange[in] {
		if newest >= sequence && path >= paths.low && (path <= paths.high || strings.HasPrefix(path, paths.high)) {
			return true
		}
	}
	return false
}
