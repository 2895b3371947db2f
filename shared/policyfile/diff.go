package policyfile

import (
	"cmp"
	"slices"

	"sinter/shared/policy"
)

// Edit changes one stored key. An empty value means that the key is not set.
type Edit struct {
	Source policy.Source `json:"source"`
	Level  string        `json:"level,omitempty"`
	Key    string        `json:"key"`
	Old    string        `json:"old,omitempty"`
	New    string        `json:"new,omitempty"`
}

// Diff returns the edits that turn have into want, from the catalog's down to the tables'.
func Diff(have, want []policy.Level) []Edit {
	values := map[Edit][2]string{}
	for side, levels := range [][]policy.Level{have, want} {
		for _, level := range levels {
			for key, value := range level.Stored {
				at := Edit{Source: level.Source, Level: level.Name, Key: key}
				pair := values[at]
				pair[side] = value
				values[at] = pair
			}
		}
	}
	edits := []Edit{}
	for e, pair := range values {
		e.Old, e.New = pair[0], pair[1]
		if e.Old != e.New {
			edits = append(edits, e)
		}
	}
	// The sources sort from wide to narrow, and so does a database before those inside it.
	slices.SortFunc(edits, func(a, b Edit) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Level, b.Level), cmp.Compare(a.Key, b.Key))
	})
	return edits
}

// Step is a change to one level.
type Step struct {
	policy.Level
	policy.Change
}

// Steps groups the edits of a Diff by level.
func Steps(edits []Edit) (steps []Step) {
	for _, e := range edits {
		if n := len(steps); n == 0 || steps[n-1].Source != e.Source || steps[n-1].Name != e.Level {
			steps = append(steps, Step{policy.Level{Source: e.Source, Name: e.Level}, policy.Change{Set: map[string]string{}}})
		}
		if last := &steps[len(steps)-1]; e.New == "" {
			last.Remove = append(last.Remove, e.Key)
		} else {
			last.Set[e.Key] = e.New
		}
	}
	return steps
}
