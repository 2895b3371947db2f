package compaction

import (
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/dustin/go-humanize/english"

	"sinter/shared/binpack"
	"sinter/shared/bytesize"
	"sinter/shared/flow/tasks/internal/rewriting"
	"sinter/shared/planner"
	"sinter/shared/sortkey"
)

// sorting is what a round is sorted by. Its order is nil for bin-packing.
type sorting struct {
	wanted bool
	order  *sortkey.Order
	schema *iceberg.Schema
}

func (s sorting) String() string {
	switch {
	case s.order != nil:
		return "; sorted by " + s.order.Describe(s.schema)
	case s.wanted:
		return "; bin-packing, because neither policy nor the table has a sort order"
	}
	return ""
}

type filesToMerge struct {
	round   planner.Round
	sorting sorting
}

func (f filesToMerge) String() string {
	var parts []string
	if total := f.round.Total(); total.Count > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", english.Plural(total.Count, "file", ""), bytesize.Format(total.Bytes)))
	}
	if n := f.round.DeleteFiles(); n > 0 {
		parts = append(parts, english.Plural(n, "delete file", ""))
	}
	text := "the manifests without their dead delete files"
	if parts != nil {
		text = strings.Join(parts, " and ") + " in " + english.Plural(len(f.round.Chunks), "chunk", "")
	}
	return text + rewriting.Skipped(f.round.Skipped).String() + f.sorting.String()
}

type nothingToMerge struct {
	round   planner.Round
	options binpack.Options
	sorting sorting
}

func (n nothingToMerge) String() string {
	if n.round.Unsupported != "" {
		return n.round.Unsupported + n.sorting.String()
	}
	o := n.options
	text := fmt.Sprintf("nothing to merge: no partition has %d files under %s, one over %s, or deletes past their thresholds",
		max(o.MinInputFiles, 2), bytesize.Format(o.MinFileSize), bytesize.Format(o.Max))
	if o.RewriteAll {
		text = "nothing to merge"
	}
	return text + rewriting.Skipped(n.round.Skipped).String() + n.sorting.String()
}
