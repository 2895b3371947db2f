// Package binpack decides which files of a partition to rewrite together. It does no I/O.
package binpack

import (
	"cmp"
	"slices"

	"sinter/shared/merge"
)

// chunkFiles bounds the requests, and so the time, of one chunk.
const chunkFiles = 5000

// File is a data file that may be rewritten.
type File struct {
	merge.Input
	// Sequence is its data sequence number.
	Sequence int64
}

// Group is the files of one chunk.
type Group struct {
	Files []merge.Input
	Bytes int64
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

// Pack groups a partition's candidates into chunks. Files written close in
// time stay together, which keeps the outputs' bounds narrow.
func (o Options) Pack(candidates []File) []Group {
	slices.SortFunc(candidates, func(a, b File) int { return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Path, b.Path)) })
	var groups []Group
	var open Group
	var largest int64
	closeGroup := func() {
		if o.Worthwhile(len(open.Files), open.Bytes, largest) {
			groups = append(groups, open)
		}
		open, largest = Group{}, 0
	}
	for _, file := range candidates {
		if len(open.Files) == max(chunkFiles, o.MinInputFiles) || open.Bytes+file.Size > o.ChunkBytes {
			closeGroup()
		}
		open.Files, open.Bytes, largest = append(open.Files, file.Input), open.Bytes+file.Size, max(largest, file.Size)
	}
	closeGroup()
	return groups
}

// Benefit is the files removed per byte rewritten. Splitting scores below zero, and so goes last.
func (o Options) Benefit(files int, bytes int64) float64 {
	return float64(int64(files)-o.Files(bytes)) / float64(max(bytes, 1))
}
