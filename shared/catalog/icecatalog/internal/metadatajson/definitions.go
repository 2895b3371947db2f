package metadatajson

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// definitions patches the schemas, partition specs and sort orders.
// Version 1 may leave out their lists, which are written when a change or an upgrade needs them.
func (p patch) definitions() error {
	err := errors.Join(p.schemas(), p.specs(), p.sortOrders())
	if p.before.Version() == 1 && p.upgraded() {
		p.root.remove("schema")
		p.root.remove("partition-spec")
	}
	return err
}

func (p patch) upgraded() bool { return p.before.Version() != p.after.Version() }

func (p patch) schemas() error {
	id := func(s *iceberg.Schema) int { return s.ID }
	schemas := list[*iceberg.Schema, int]{
		name:   "schemas",
		before: p.before.Schemas(),
		after:  p.after.Schemas(),
		key:    id,
		equal:  func(a, b *iceberg.Schema) bool { return a.ID == b.ID && a.Equals(b) },
	}
	was, is := p.before.CurrentSchema().ID, p.after.CurrentSchema().ID
	if !schemas.changed() && was == is && !p.upgraded() {
		return nil
	}
	current := storedSchemas(p.root)[was]
	schemas.respell = func(schema *object) { respellDefaults(schema, current) }
	if !p.root.has("schemas") {
		only := edit(current, func(schema *object) { schema.setNumber("schema-id", int64(was)) })
		p.root.set("schemas", encodeArray([][]byte{only}))
	}
	elements, err := schemas.write(p.root)
	if err != nil {
		return err
	}
	p.root.setNumber("current-schema-id", int64(is))
	if p.after.Version() == 1 && was != is {
		p.root.set("schema", elements[slices.IndexFunc(schemas.after, func(s *iceberg.Schema) bool { return s.ID == is })])
	}
	return nil
}

func (p patch) specs() error {
	specs := list[iceberg.PartitionSpec, int]{
		name:   "partition-specs",
		before: p.before.PartitionSpecs(),
		after:  p.after.PartitionSpecs(),
		key:    func(s iceberg.PartitionSpec) int { return s.ID() },
		equal:  func(a, b iceberg.PartitionSpec) bool { return a.Equals(b) },
	}
	was, is := p.before.DefaultPartitionSpec(), p.after.DefaultPartitionSpec()
	if !specs.changed() && was == is && !p.upgraded() {
		return nil
	}
	if p.upgraded() { // field ids are optional in version 1 only
		p.root.editEach("partition-specs", func(spec *object) { normalizePartitionFields(spec, "fields") })
	}
	elements, err := specs.write(p.root)
	if err != nil {
		return err
	}
	p.root.setNumber("default-spec-id", int64(is))
	if last := p.after.LastPartitionSpecID(); last != nil {
		p.root.setNumber("last-partition-id", int64(*last))
	}
	if p.after.Version() > 1 || was == is {
		return nil
	}
	spec, err := parseObject(elements[slices.IndexFunc(specs.after, func(s iceberg.PartitionSpec) bool { return s.ID() == is })])
	if err != nil {
		return err
	}
	p.root.set("partition-spec", spec.get("fields"))
	return nil
}

func (p patch) sortOrders() error {
	orders := list[table.SortOrder, int]{
		name:   "sort-orders",
		before: p.before.SortOrders(),
		after:  p.after.SortOrders(),
		key:    table.SortOrder.OrderID,
		equal:  table.SortOrder.Equals,
	}
	if !orders.changed() && p.before.DefaultSortOrder() == p.after.DefaultSortOrder() && !p.upgraded() {
		return nil
	}
	p.root.setNumber("default-sort-order-id", int64(p.after.DefaultSortOrder()))
	_, err := orders.write(p.root)
	return err
}

// respellDefaults corrects a new schema's defaults, which iceberg-go holds as floats.
// One that comes from the previous schema gets its digits back, and 0 in a float column becomes 0.0, as Java demands.
func respellDefaults(schema *object, previous []byte) {
	stored := map[int]*object{}
	edit(previous, func(o *object) {
		editFields(o, func(field *object) { stored[field.number("id")] = field })
	})
	editFields(schema, func(field *object) {
		kind, _ := field.text("type")
		floating := kind == "float" || kind == "double"
		for _, name := range []string{"initial-default", "write-default"} {
			if old := stored[field.number("id")]; old != nil && sameAsFloats(old.get(name), field.get(name)) {
				field.set(name, old.get(name))
			}
			if value := field.get(name); floating && value != nil && !bytes.ContainsAny(value, `.eE"`) {
				field.set(name, slices.Concat(value, []byte(".0")))
			}
		}
	})
}

// editFields applies change to every field under a type.
func editFields(o *object, change func(field *object)) {
	for _, name := range []string{"type", "element", "key", "value"} {
		o.editMember(name, func(nested *object) { editFields(nested, change) })
	}
	o.editEach("fields", func(field *object) {
		change(field)
		editFields(field, change)
	})
}

func sameAsFloats(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}
