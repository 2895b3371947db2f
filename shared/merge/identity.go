package merge

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/merge/column"
	"sinter/shared/names"
	"sinter/shared/partition"
)

// identity is the source of an identity partition field. Java does not read such a column: it takes the partition's value.
// So a row that enters or leaves the partition reads the same only if the two agree.
type identity struct {
	leaf *node
	name string
	t    iceberg.Type
	// Between these definition levels a struct is null, and Java reads it as present.
	hiddenFrom, hiddenTo uint8
	// isConstant is set if the inputs' partition has the field. value is then its value, as last met in a file.
	isConstant bool
	value      []byte
}

// identities returns those of the inputs' spec, and of the split's.
func (m *merger) identities() (all []identity) {
	ids := slices.Sorted(maps.Keys(m.Table.Constants))
	for _, term := range m.Split.Router.Terms {
		if term.Identity && !slices.Contains(ids, term.Source) {
			ids = append(ids, term.Source)
		}
	}
	schema := m.Table.Schema
	for _, id := range ids {
		leaf := m.leafOf(id)
		if leaf < 0 || !names.IsFlat(schema.Fields(), id) { // it was dropped
			continue
		}
		c := identity{leaf: m.settings.schema.leaves[leaf]}
		c.name, _ = schema.FindColumnName(id)
		c.t, _ = schema.FindTypeByID(id)
		c.hiddenFrom, c.hiddenTo = hiddenLevels(m.settings.schema.root, c.leaf)
		c.value, c.isConstant = m.Table.Constants[id]
		all = append(all, c)
	}
	return all
}

// hiddenLevels returns the half-open range of a leaf's definition levels at which a struct that starts with it is null.
// Java tells whether a struct is null by its first column.
func hiddenLevels(parent, leaf *node) (from, to uint8) {
	for _, child := range parent.children {
		if !slices.Equal(child.path, leaf.path[:min(len(child.path), len(leaf.path))]) || child == leaf {
			continue
		}
		if child.firstLeaf() != leaf {
			return hiddenLevels(child, leaf)
		}
		for !child.children[0].isLeaf() {
			child = child.children[0]
		}
		return parent.t.MaxDef, child.t.MaxDef
	}
	return 0, 0
}

// checkIdentities refuses a piece if Java would read one of its rows differently after the split.
func (s *splitting) checkIdentities(p piece, batch []column.Vector) error {
	if s == nil {
		return nil
	}
	for i := range s.identities {
		c := &s.identities[i]
		if err := c.check(p, batch[c.leaf.leaf]); err != nil {
			return blame(p.source.Path, unmovable(err))
		}
	}
	return nil
}

func (c *identity) check(p piece, v column.Vector) error {
	isLive := func(row int) bool { return p.dropped == 0 || !p.dead[row] }
	for row, level := range v.Def {
		if c.hiddenFrom <= level && level < c.hiddenTo && isLive(row) {
			return fmt.Errorf("a row with a null struct around the partition column %s %w", c.name, partition.ErrNoPartition)
		}
	}
	if !c.isConstant {
		return nil
	}
	for row, value := range binaryValues(&c.leaf.t, v) {
		if isLive(row) && !c.agrees(value) {
			return fmt.Errorf("a row whose %s differs from the file's partition value %w", c.name, partition.ErrNoPartition)
		}
	}
	return nil
}

// agrees reports whether a value is the partition's. A decimal or a NaN can be spelled in several ways.
func (c *identity) agrees(value []byte) bool {
	if value == nil || c.value == nil {
		return value == nil && c.value == nil
	}
	if bytes.Equal(value, c.value) {
		return true
	}
	if !bytes.Equal(partition.Bound(c.t, value), partition.Bound(c.t, c.value)) {
		return false
	}
	c.value = bytes.Clone(value)
	return true
}

func unmovable(cause error) error {
	return fmt.Errorf("%w; moving such a file is %w", cause, column.ErrUnsupported)
}
