// Package partition identifies partitions, whatever their types, and tells
// which manifests can hold them. It does no I/O.
package partition

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Partition is a tuple of values under one spec.
type Partition struct {
	Spec   int     `json:"spec"`
	Values []Value `json:"values"`
}

// Key is a Partition that can be compared and used in a map.
type Key string

// Key returns the partition's key.
func (p Partition) Key() Key {
	key := binary.AppendVarint(nil, int64(p.Spec))
	for _, value := range p.Values {
		key = append(binary.AppendUvarint(key, uint64(len(value))), value...)
	}
	return Key(key)
}

// Compare orders the partitions of one spec by their values, nulls first.
func (p Partition) Compare(other Partition) int {
	return slices.CompareFunc(p.Values, other.Values, func(a, b Value) int { return bytes.Compare(a, b) })
}
