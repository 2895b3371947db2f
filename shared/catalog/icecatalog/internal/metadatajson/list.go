package metadatajson

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
)

// list is an array of the metadata, as iceberg-go has it before and after a commit.
type list[T any, K comparable] struct {
	name          string
	before, after []T
	key           func(T) K
	equal         func(a, b T) bool
	// respell corrects iceberg-go's JSON of a new element. It may be nil.
	respell func(*object)
}

// plainList is a list whose elements are their own keys.
func plainList[T comparable](name string, before, after iter.Seq[T]) list[T, T] {
	return list[T, T]{
		name:   name,
		before: slices.Collect(before),
		after:  slices.Collect(after),
		key:    func(element T) T { return element },
		equal:  func(a, b T) bool { return a == b },
	}
}

func (l list[T, K]) changed() bool { return !slices.EqualFunc(l.before, l.after, l.equal) }

func (l list[T, K]) patch(root *object) error {
	if !l.changed() {
		return nil
	}
	_, err := l.write(root)
	return err
}

// write stores the list, and returns its elements. Those that it had before keep their bytes.
func (l list[T, K]) write(root *object) ([][]byte, error) {
	stored, err := parseArray(root.get(l.name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.name, err)
	}
	// before is longer where version 1 implies an element.
	if len(stored) > len(l.before) {
		return nil, fmt.Errorf("%s: %d are stored, but %d were loaded", l.name, len(stored), len(l.before))
	}
	positions := make(map[K]int, len(stored))
	for i := range stored {
		positions[l.key(l.before[i])] = i
	}
	elements := make([][]byte, len(l.after))
	for i, element := range l.after {
		if at, ok := positions[l.key(element)]; ok && l.equal(l.before[at], element) {
			elements[i] = stored[at]
			continue
		}
		elements[i], err = json.Marshal(element)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.name, err)
		}
		if l.respell != nil {
			elements[i] = edit(elements[i], l.respell)
		}
	}
	root.set(l.name, encodeArray(elements))
	return elements, nil
}
