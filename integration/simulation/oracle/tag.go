package oracle

import (
	"fmt"
	"maps"
	"slices"

	"sinter/integration/simulation/format"
)

// ConvertedTag is the tag that policy may ask sinter to keep on a snapshot without equality deletes.
const ConvertedTag = "converted"

// judgeTag allows that tag to move, and nothing else. If its snapshot is new, it has its parent's rows.
func (o *Oracle) judgeTag(before, after *format.Metadata) (aside bool, _ error) {
	ref := after.Refs[ConvertedTag]
	s := after.Snapshot(ref.Snapshot)
	expected := maps.Clone(before.Refs)
	expected[ConvertedTag] = ref
	snapshots := len(before.Snapshots)
	aside = before.Snapshot(s.ID) == nil
	if aside {
		snapshots++
	}
	if ref.Type != "tag" || !maps.Equal(expected, after.Refs) || len(after.Snapshots) != snapshots {
		return aside, fmt.Errorf("moving the tag changed the refs from %v to %v, or changed other snapshots", before.Refs, after.Refs)
	}
	tagged, err := o.View(after, s)
	if err != nil {
		return aside, err
	}
	if slices.ContainsFunc(tagged.Deletes, func(e *format.Entry) bool { return e.Content == format.EqualityDeletes }) {
		return aside, fmt.Errorf("the tagged snapshot %d has equality deletes", s.ID)
	}
	if !aside {
		return false, nil
	}
	parent, err := o.View(before, before.Snapshot(s.Parent))
	if err != nil {
		return true, err
	}
	_, err = compare(after, valuesOf(parent.Rows), valuesOf(tagged.Rows), func(format.Values) bool { return false })
	return true, err
}
