package oracle

import (
	"fmt"
	"maps"
	"slices"

	"sinter/integration/simulation/format"
)

// ConvertedTag is the tag that policy may ask sinter to keep on a snapshot without equality deletes.
const ConvertedTag = "converted"

// judgeTag requires that of the tag's snapshot and, if that is new and on no branch, that it has its parent's rows.
// It returns the metadata as it would be if nothing else had changed.
func (o *Oracle) judgeTag(before, after *format.Metadata) (_ *format.Metadata, aside bool, _ error) {
	ref := after.Refs[ConvertedTag]
	s := after.Snapshot(ref.Snapshot)
	tagged, err := o.View(after, s)
	if err != nil {
		return nil, false, err
	}
	if ref.Type != "tag" || slices.ContainsFunc(tagged.Deletes, func(e *format.Entry) bool { return e.Content == format.EqualityDeletes }) {
		return nil, false, fmt.Errorf("the %s %s is on snapshot %d, which may have equality deletes", ref.Type, ConvertedTag, s.ID)
	}
	moved := *before
	moved.Refs = maps.Clone(before.Refs)
	moved.Refs[ConvertedTag] = ref
	if before.Snapshot(s.ID) != nil || after.Refs["main"].Snapshot == s.ID {
		return &moved, false, nil
	}
	moved.Snapshots = append(slices.Clone(before.Snapshots), *s)
	parent, err := o.View(before, before.Snapshot(s.Parent))
	if err != nil {
		return nil, true, err
	}
	_, err = compare(after, valuesOf(parent.Rows), valuesOf(tagged.Rows), func(format.Values) bool { return false })
	return &moved, true, err
}
