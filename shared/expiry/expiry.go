// Package expiry decides which snapshots, branches and tags have expired. It
// follows Iceberg's Java library, and keeps more for streaming writers. It does no I/O.
package expiry

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
)

// Rules are the retention of a job. A branch's or tag's own settings beat them.
type Rules struct {
	Now, OlderThan time.Time
	RetainLast     int
	// CheckpointHold is how long a streaming writer may be silent and still find its last commit.
	CheckpointHold time.Duration
	// Planned are the snapshots that running jobs were planned on.
	Planned []int64
}

// Plan is what has expired.
type Plan struct {
	Snapshots []table.Snapshot
	Refs      []string
	// Kept are the ids of the other snapshots.
	Kept []int64
	// Notes say what is kept for a streaming writer, and which such hold has lapsed.
	Notes []string
	// Held is set by DecidePicked. It has what needs each snapshot that cannot be picked.
	Held map[int64][]Holder
}

// Empty reports whether nothing has expired.
func (p Plan) Empty() bool { return len(p.Snapshots)+len(p.Refs) == 0 }

// history is a table's snapshots, and what has been decided about each.
type history struct {
	all  []table.Snapshot
	byID map[int64]*table.Snapshot
	keep map[int64]bool
	// referenced holds the targets of tags and all ancestors of branches.
	referenced map[int64]bool
}

func historyOf(m table.Metadata) history {
	snapshots := borrow.Snapshots(m)
	h := history{all: snapshots, byID: make(map[int64]*table.Snapshot, len(snapshots)), keep: map[int64]bool{}, referenced: map[int64]bool{}}
	for i := range snapshots {
		h.byID[snapshots[i].SnapshotID] = &snapshots[i]
	}
	return h
}

// Decide applies the rules to a table.
func Decide(m table.Metadata, rules Rules) (Plan, error) {
	h := historyOf(m)
	refs, expiredRefs, err := h.liveRefs(m, rules.Now)
	if err != nil {
		return Plan{}, err
	}
	var heads []int64
	for _, ref := range refs {
		h.keep[ref.SnapshotID] = true
		h.referenced[ref.SnapshotID] = true
		if ref.SnapshotRefType != table.TagRef {
			h.keepBranch(ref, rules)
			heads = append(heads, ref.SnapshotID)
		}
	}
	// Staged and rolled-back snapshots stay until they reach the default age.
	for _, s := range h.all {
		if !h.referenced[s.SnapshotID] && s.TimestampMs >= rules.OlderThan.UnixMilli() {
			h.keep[s.SnapshotID] = true
		}
	}
	plan := Plan{Refs: expiredRefs}
	for _, head := range heads {
		for _, planned := range rules.Planned {
			h.keepDownTo(head, planned)
		}
		plan.Notes = append(plan.Notes, h.holdCheckpoints(head, rules)...)
	}
	return h.complete(m, plan), nil
}

// complete enters in a plan what has been decided. The history is of no more use afterwards.
func (h history) complete(m table.Metadata, plan Plan) Plan {
	plan.Refs = slices.Compact(slices.Sorted(slices.Values(append(plan.Refs, h.freedGuards(m)...))))
	slices.Sort(plan.Notes)
	plan.Notes = slices.Compact(plan.Notes)
	plan.Kept = nil
	for _, s := range h.all {
		if h.keep[s.SnapshotID] {
			plan.Kept = append(plan.Kept, s.SnapshotID)
		}
	}
	plan.Snapshots = slices.DeleteFunc(h.all, func(s table.Snapshot) bool { return h.keep[s.SnapshotID] })
	return plan
}

// liveRefs separates the branches and tags that have passed their maximum age.
func (h history) liveRefs(m table.Metadata, now time.Time) (live []table.SnapshotRef, expired []string, err error) {
	const property = "history.expire.max-ref-age-ms"
	var defaultAge *int64
	if text, set := m.Properties()[property]; set {
		age, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil || age <= 0 {
			return nil, nil, fmt.Errorf("invalid value %q for the table property %s: use a whole number of milliseconds above 0", text, property)
		}
		defaultAge = &age
	}
	if current := m.CurrentSnapshot(); current != nil {
		h.keep[current.SnapshotID] = true
	}
	for name, ref := range m.Refs() {
		if IsGuard(name, ref) {
			continue
		}
		target := h.byID[ref.SnapshotID]
		maxAge := ref.MaxRefAgeMs
		if maxAge == nil {
			maxAge = defaultAge
		}
		if name != table.MainBranch && maxAge != nil && target != nil && now.UnixMilli()-target.TimestampMs > *maxAge {
			expired = append(expired, name)
		} else {
			live = append(live, ref)
		}
	}
	return live, expired, nil
}

// keepBranch keeps a branch's newest snapshots, down to the first that is both too old and beyond the count to retain.
// The branch's own retention beats the rules.
func (h history) keepBranch(ref table.SnapshotRef, rules Rules) {
	least := rules.RetainLast
	if ref.MinSnapshotsToKeep != nil {
		least = *ref.MinSnapshotsToKeep
	}
	olderThan := rules.OlderThan.UnixMilli()
	if ref.MaxSnapshotAgeMs != nil {
		olderThan = rules.Now.UnixMilli() - *ref.MaxSnapshotAgeMs
	}
	var count int
	keeping := true
	for s := range h.ancestors(ref.SnapshotID) {
		h.referenced[s.SnapshotID] = true
		if count >= least && s.TimestampMs < olderThan {
			keeping = false
		}
		if keeping {
			h.keep[s.SnapshotID] = true
			count++
		}
	}
}

// keepDownTo keeps a snapshot and all from there to the head, if it is an ancestor. It counts those that were not kept yet.
func (h history) keepDownTo(head, oldest int64) (added int) {
	var chain []int64
	for s := range h.ancestors(head) {
		chain = append(chain, s.SnapshotID)
		if s.SnapshotID != oldest {
			continue
		}
		for _, id := range chain {
			if !h.keep[id] {
				h.keep[id] = true
				added++
			}
		}
		break
	}
	return added
}

// ancestors yields a snapshot and its parents, as far as the table still has them.
func (h history) ancestors(id int64) iter.Seq[*table.Snapshot] {
	return func(yield func(*table.Snapshot) bool) {
		s := h.byID[id]
		for range len(h.byID) { // the count ends a cycle in damaged metadata
			if s == nil || !yield(s) || s.ParentSnapshotID == nil {
				return
			}
			s = h.byID[*s.ParentSnapshotID]
		}
	}
}
