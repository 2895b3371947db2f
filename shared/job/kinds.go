package job

import (
	"slices"
	"time"
)

// Kind names a task, on the command line and in stored records. The registry of tasks is in package flow/tasks.
type Kind string

// The kinds of stored format 1. A later task names its kind in its own package.
// Purge is no task: it deletes what another job found.
const (
	Compaction Kind = "compact"
	Lifecycle  Kind = "lifecycle"
	Manifests  Kind = "manifests"
	Expiry     Kind = "expire"
	Orphans    Kind = "orphans"
	Purge      Kind = "purge"
)

// The rest of this file knows only those kinds, and stays for programs that import it.
// sinter asks the registry, whose tests check that the two agree.

// Tasks are the kinds that policy starts, in the order in which one pass does them.
var Tasks = []Kind{Lifecycle, Compaction, Manifests, Expiry, Orphans}

// Kinds are the Tasks and Purge.
var Kinds = slices.Concat(Tasks, []Kind{Purge})

// Rivals are the kinds that would waste this one's work, or repeat it, if they ran at once. They include itself, first.
func (k Kind) Rivals() []Kind {
	return map[Kind][]Kind{
		Compaction: {k, Lifecycle, Manifests},
		Lifecycle:  {k, Compaction, Manifests},
		Manifests:  {k, Compaction, Lifecycle},
		Expiry:     {k, Orphans},
		Orphans:    {k, Expiry},
	}[k]
}

// ParseKinds reads names of kinds. It returns nil for none.
func ParseKinds(texts []string) ([]Kind, error) {
	return ParseKindsAmong(texts, Kinds, map[string]Kind{"compaction": Compaction, "expiry": Expiry, "orphan": Orphans, "manifest": Manifests})
}

// Result is Summary in the unit of the job's kind.
func (j *Job) Result(now time.Time) string {
	return j.Summary(map[Kind]Unit{Manifests: "manifest", Lifecycle: InRows, Expiry: InSnapshots}[j.Kind], now)
}

// Continues takes note of a finished round, and reports whether to plan another.
func (o *Order) Continues(round Job) bool {
	switch {
	case round.Count(Broken, Rejected) > 0:
		return false
	case round.Kind == Manifests:
		return round.More && round.Count(Committed) > 0
	case round.Kind == Compaction:
		return o.CatchUp(round)
	}
	return round.More
}
