// Package binpack decides which files of a partition to rewrite together. It does no I/O.
package binpack

import (
	"cmp"
	"slices"

	"sinter/shared/merge"
)

// ChunkFiles bounds the requests, and so the time, of one chunk.
const ChunkFiles = 5000

// File is a data file that may be rewritten.
type File struct {
	merge.Input
	Burden Burden
}

// Burden is the deletes that may apply to a data file.
type Burden struct {
	Files int
	// Rows and Bytes are its share of them. A delete file is shared out among the data files that it reaches, by their rows.
	Rows, Bytes float64
	// Aged is set if one is past the policy's age.
	Aged bool
}

// Group is the files of one chunk.
type Group struct {
	Files []merge.Input
	Bytes int64
	// Resizes is set if the files' sizes alone make it worthwhile.
	Resizes bool
}

// Due reports whether a file's deletes alone are worth rewriting it.
func (o Options) Due(f File) bool {
	return f.Burden.Files > 0 && (f.Burden.Files >= o.DeleteFiles || f.Burden.Rows/float64(max(f.Rows, 1)) >= o.DeleteRatio || f.Burden.Aged)
}

// Pressed reports whether a partition has so many deletes that its cheap work should not wait.
func (o Options) Pressed(deleteFiles int, equalityRows int64) bool {
	return deleteFiles >= o.PartitionDeleteFiles || equalityRows >= o.PartitionEqualityRows
}

// IsCandidate reports whether a file has the wrong size. One row cannot be split.
func (o Options) IsCandidate(size, rows int64) bool {
	return o.RewriteAll || size < o.MinFileSize || size > o.Max && rows > 1
}

// Worthwhile reports whether rewriting these candidates improves a partition.
// Every yes removes files or splits an oversized one, so repeated rounds come to rest.
func (o Options) Worthwhile(files int, bytes, largest int64) bool {
	if o.RewriteAll || largest > o.Max {
		return files > 0
	}
	return (files >= o.MinInputFiles || bytes > o.Target) && o.Files(bytes) < int64(files)
}

// Pack groups a partition's files that have the wrong size or are due into chunks.
// Files written close in time stay together, which keeps the outputs' bounds narrow.
func (o Options) Pack(files []File, pressed bool) (groups []Group) {
	slices.SortFunc(files, func(a, b File) int { return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Path, b.Path)) })
	var open packing
	closeGroup := func() {
		open.Resizes = o.Worthwhile(open.missized, open.missizedBytes, open.largest)
		if open.Resizes || open.urgent {
			groups = append(groups, open.Group)
		}
		open = packing{}
	}
	for _, file := range files {
		missized := o.IsCandidate(file.Size, file.Rows)
		due := o.Due(file)
		weight := file.Size + int64(file.Burden.Bytes)
		if !missized && !due {
			continue
		}
		if len(open.Files) == max(ChunkFiles, o.MinInputFiles) || open.weight+weight > o.ChunkBytes {
			closeGroup()
		}
		open.Files = append(open.Files, file.Input)
		open.Bytes = open.Bytes + file.Size
		open.weight = open.weight + weight
		open.urgent = open.urgent || due || pressed && file.Burden.Files > 0
		if missized {
			open.missized = open.missized + 1
			open.missizedBytes = open.missizedBytes + file.Size
			open.largest = max(open.largest, file.Size)
		}
	}
	closeGroup()
	return groups
}

// packing is a group that is being filled. Its weight includes its deletes.
type packing struct {
	Group
	missized                       int
	missizedBytes, largest, weight int64
	urgent                         bool
}

// Benefit is the files, data or delete, removed per byte rewritten. Splitting scores below zero, and so goes last.
func (o Options) Benefit(files int, bytes int64) float64 {
	return float64(int64(files)-o.Files(bytes)) / float64(max(bytes, 1))
}
