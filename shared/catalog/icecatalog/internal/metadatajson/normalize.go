package metadatajson

import (
	"bytes"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
)

// normalize respells what Java reads and iceberg-go would refuse, or read differently.
// It never adds, removes or moves an element of a list: clean-up must see every
// snapshot and statistics file, and Patch finds them by their position.
func normalize(root *object) {
	dropLookalikes(root)
	dropUnread(root)
	if id, ok := root.text("table-uuid"); ok && uuid.Validate(id) != nil {
		root.setText("table-uuid", uuid.NewSHA1(uuid.Nil, []byte(id)).String()) // to Java it is any text
	}
	respell(root, "location", trimSlashes)
	root.editMember("schema", normalizeType)
	root.editEach("schemas", normalizeType)
	normalizePartitionFields(root, "partition-spec")
	root.editEach("partition-specs", func(spec *object) { normalizePartitionFields(spec, "fields") })
	normalizeSortOrders(root)
	root.editEach("snapshots", normalizeSnapshot)
	root.editMember("refs", normalizeRefs)
	root.editEach("statistics", normalizeStatistics)
	root.editEach("partition-statistics", dropLookalikes)
	root.editEach("metadata-log", dropLookalikes)
}

// dropLookalikes removes an unknown member such as "Snapshots", which Go's decoder would let replace "snapshots".
func dropLookalikes(o *object) {
	for _, m := range o.members {
		if lower := strings.ToLower(m.name); lower != m.name && o.has(lower) {
			o.remove(m.name)
		}
	}
}

// dropUnread removes the members that Java does not look at in such a file.
func dropUnread(root *object) {
	version := root.number("format-version")
	if version < 2 {
		root.remove("last-sequence-number")
	}
	if version < 3 {
		root.remove("next-row-id")
	}
	switch {
	case !root.has("schemas"):
		root.remove("current-schema-id")
	case hasElements(root, "schemas") && root.has("current-schema-id"):
		root.remove("schema")
	}
	if hasElements(root, "partition-specs") {
		root.remove("partition-spec")
	}
}

func hasElements(o *object, name string) bool {
	elements, _ := parseArray(o.get(name))
	return len(elements) > 0
}

// respell changes a member that is a string.
func respell(o *object, name string, change func(string) string) {
	if text, ok := o.text(name); ok && change(text) != text {
		o.setText(name, change(text))
	}
}

func trimSlashes(location string) string {
	trimmed := strings.TrimRight(location, "/")
	if trimmed == "" || strings.HasSuffix(trimmed, ":") {
		return location
	}
	return trimmed
}

// normalizeType takes a schema, a nested type or a field.
func normalizeType(o *object) {
	dropLookalikes(o)
	for _, name := range []string{"type", "element", "key", "value"} {
		respell(o, name, typeName)
		o.editMember(name, normalizeType)
	}
	o.editEach("fields", normalizeType)
}

func typeName(name string) string {
	lower := strings.ToLower(name)
	if strings.HasPrefix(lower, "geo") { // the name of a reference system has capitals
		return name
	}
	return strings.Join(strings.Fields(lower), "")
}

// normalizePartitionFields numbers fields that have no id. Java starts again in each spec, and iceberg-go would go on counting.
func normalizePartitionFields(o *object, name string) {
	numbered := false
	o.editEach(name, func(field *object) {
		normalizeSource(field)
		numbered = numbered || field.has("field-id")
	})
	if numbered {
		return
	}
	id := int64(iceberg.PartitionDataIDStart)
	o.editEach(name, func(field *object) {
		field.setNumber("field-id", id)
		id++
	})
}

// normalizeSource leaves one of the two ways to name a transform's columns.
func normalizeSource(field *object) {
	sources, _ := parseArray(field.get("source-ids"))
	switch {
	case len(sources) > 1:
		field.remove("source-id")
	case field.has("source-id"):
		field.remove("source-ids")
	}
}

func normalizeSortOrders(root *object) {
	var ids []int
	root.editEach("sort-orders", func(order *object) {
		ids = append(ids, order.number("order-id"))
		order.editEach("fields", func(field *object) {
			normalizeSource(field)
			respell(field, "direction", strings.ToLower)
			respell(field, "null-order", strings.ToLower)
		})
	})
	if root.has("default-sort-order-id") && !slices.Contains(ids, root.number("default-sort-order-id")) {
		root.setNumber("default-sort-order-id", table.UnsortedSortOrderID)
	}
}

func normalizeSnapshot(snapshot *object) {
	dropLookalikes(snapshot)
	if snapshot.has("manifests") {
		if list, _ := snapshot.text("manifest-list"); list != "" {
			snapshot.remove("manifests")
		}
	}
	if bytes.Contains(snapshot.get("summary"), []byte(`""`)) {
		// An overwrite is what Java assumes when there is no operation, and may have changed anything.
		snapshot.editMember("summary", func(summary *object) { fillEmpty(summary, "operation", string(table.OpOverwrite)) })
	}
}

func normalizeRefs(refs *object) {
	for _, m := range refs.members {
		refs.editMember(m.name, func(ref *object) {
			dropLookalikes(ref)
			respell(ref, "type", strings.ToLower)
		})
	}
}

func normalizeStatistics(file *object) {
	dropLookalikes(file)
	file.editEach("blob-metadata", func(blob *object) { fillEmpty(blob, "type", "unknown") })
}

func fillEmpty(o *object, name, text string) {
	if string(o.get(name)) == `""` {
		o.setText(name, text)
	}
}
