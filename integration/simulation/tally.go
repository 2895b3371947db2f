package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sinter/integration/simulation/writers"
	"sinter/shared/flow/tasks"
)

// Tally counts what histories exercised.
type Tally map[string]int

// Add adds another tally to this one.
func (t Tally) Add(other Tally) {
	for what, n := range other {
		t[what] += n
	}
}

// Missing returns what never happened. A run that lacks any of it has proved less than it seems to.
func (t Tally) Missing(rareToo bool) []string {
	expected := []string{
		"commit: bin-pack", "commit: sort", "commit: lifecycle", "commit: manifests", "commit: expiry", "commit: lost a race",
		"commit: on version 1", "commit: on version 2", "commit: on version 3", "commit: on a branch", "commit: on a head newer than plan",
		"commit: carried position deletes", "commit: carried vectors", "commit: under new equality deletes",
		"commit: converted to positions", "commit: converted to vectors", "commit: tag", "commit: by tiers", "commit: of a quiet partition",
		"commit: erase", "erasure: complete", "erasure: names a copy",
		"commit: moved by a command", "commit: moved by policy",
		"chunk: rejected for a conflict", "commit: of one chunk with several partitions",
		"removed: snapshots", "removed: refs", "removed: rows past their age",
		"removed: position-delete-files", "removed: equality-delete-files", "removed: dvs",
		"purged: .parquet files", "purged: .puffin files", "purged: .avro files", "purged: .json files", "purged: .stats files", "purged: uploads",
		"statistics: exact sketches", "statistics: of partitions",
		"fault: output corrupted, with checksums: true", "fault: output corrupted, with checksums: false",
		"fault: clock skew", "writer: drop and create again", "neighbour: shares a location",
		"restored: snapshots", "restored: rows", "undo: expire, keep-files", "undo: during a purge", "undo: outlasts the grace period",
		"path: spliced", "path: spliced beside an encoded column", "path: spliced with row lineage", "path: spliced under carried deletes",
		"path: copied pages", "path: a dictionary fell back", "path: merged dictionaries", "path: own zstd frames",
		"path: streamed all inputs", "path: streamed all but those out of order", "path: streamed those that had room",
		"path: a sort spilled", "path: spilled equality keys", "path: spooled columns",
	}
	if rareToo {
		expected = append(expected, "commit: merged position deletes", "commit: of a split chunk",
			"commit: carried through a sort", "commit: carried through a move", "commit: tag on a snapshot of its own",
			"statistics: sketches with removed rows", "restored: refs", "undo: with added-equality-delete-files", "undo: with deleted-data-files")
	}
	for _, h := range hazards {
		expected = append(expected, "fault: "+string(h.fault))
	}
	for _, kind := range writers.Kinds {
		expected = append(expected, "writer: "+kind.Name)
	}
	for _, kind := range tasks.Kinds() {
		expected = append(expected, "submitted: "+string(kind))
	}
	return slices.DeleteFunc(expected, func(what string) bool { return t[what] > 0 })
}

func (t Tally) String() string {
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&text, "%12d  %s\n", t[what], what)
	}
	return text.String()
}
