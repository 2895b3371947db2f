package manifests

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"
)

const (
	// maxSchemaNodes and maxSchemaDepth end a schema whose named types hold one another.
	maxSchemaNodes = 100_000
	maxSchemaDepth = 32

	partitionID = 102
)

// field is one that a projection reads.
type field struct {
	id   int
	name string
	// formerName is what early writers called it, if that is another.
	formerName string
	// nullableName, if it is set, is the name that it is decoded under where the writer allows a null.
	nullableName string
	required     bool
	// list is set for an array. fields are those of a record, or of an array's records.
	list   bool
	fields []field
}

// dialect reads the files of one writer's schema. Writers differ in names, unions, logical
// types and extra fields, so the schema is restated in our names before Avro sees it.
type dialect struct {
	schema *avro.Schema
	// found has the ids of the projection's fields that the writer has.
	found map[int]bool
	// nullable has the ids of those that are decoded under their nullableName.
	nullable map[int]bool
	// partition describes the fields of the partition tuple, which is decoded without logical types.
	partition []partitionField
}

// writing is how a file's records were written.
type writing struct {
	schema string
	fixed  framing
}

func newDialect(w writing, fields []field) (*dialect, error) {
	var written any
	if err := json.Unmarshal([]byte(w.schema), &written); err != nil {
		return nil, err
	}
	r := restatement{dialect: &dialect{found: map[int]bool{}, nullable: map[int]bool{}}, fixed: w.fixed, named: map[string]object{}}
	all, wanted, err := r.restate(written, field{fields: fields}, 0)
	if err != nil {
		return nil, err
	}
	writer, err := parse(all)
	if err != nil {
		return nil, err
	}
	reader, err := parse(wanted)
	if err != nil {
		return nil, err
	}
	r.schema, err = avro.Resolve(writer, reader)
	return r.dialect, err
}

func parse(schema any) (*avro.Schema, error) {
	text, err := json.Marshal(schema)
	if err != nil {
		return nil, err
	}
	return avro.Parse(string(text), avro.WithLaxNames(nil))
}

// object is a JSON object of a schema.
type object = map[string]any

type restatement struct {
	*dialect
	// named has the named types so far, by the last part of their names and by the whole.
	named map[string]object
	nodes int
	fixed framing
}

// restate returns a type twice: with all its fields, and with only those that as asks for.
func (r *restatement) restate(written any, as field, depth int) (all, wanted any, err error) {
	r.nodes++
	if r.nodes > maxSchemaNodes || depth > maxSchemaDepth {
		return nil, nil, errors.New("it is too large or too deep")
	}
	if union, ok := written.([]any); ok {
		return r.restateUnion(union, as, depth)
	}
	node := r.define(written)
	name := fmt.Sprint("t", r.nodes)
	switch kind := node["type"]; kind {
	case "record":
		return r.restateRecord(node, name, as, depth)
	case "array", "map":
		key := "items"
		if kind == "map" {
			key = "values"
		}
		all, wanted, err = r.restate(node[key], as, depth+1)
		return object{"type": kind, key: all}, object{"type": kind, key: wanted}, err
	case "fixed":
		all = object{"type": kind, "name": name, "size": node["size"]}
		if r.fixed == withLength && node["logicalType"] == nil {
			all = "bytes"
		}
	case "enum":
		all = object{"type": kind, "name": name, "symbols": node["symbols"]}
	default:
		all = kind
	}
	return all, all, nil
}

func (r *restatement) restateUnion(branches []any, as field, depth int) (all, wanted []any, err error) {
	all, wanted = make([]any, len(branches)), make([]any, len(branches))
	for i, branch := range branches {
		all[i], wanted[i], err = r.restate(branch, as, depth+1)
		if err != nil {
			return nil, nil, err
		}
	}
	return all, wanted, nil
}

func (r *restatement) restateRecord(record object, name string, as field, depth int) (all, wanted any, _ error) {
	written := objectsOf(record["fields"])
	matched, err := match(written, as.fields)
	if err != nil {
		return nil, nil, err
	}
	allFields, wantedFields := []any{}, []any{}
	for i, w := range written {
		f, isWanted := matched[i]
		if isWanted && f.list && r.valueType(w["type"])["type"] != "array" {
			f, isWanted = field{}, false // Java cannot use it either
		}
		if _, isUnion := w["type"].([]any); isUnion && f.nullableName != "" {
			f.name = f.nullableName
			r.nullable[f.id] = true
		}
		if isWanted {
			r.found[f.id] = true
		} else {
			f.name = fmt.Sprint("f", i)
		}
		if as.id == partitionID {
			r.partition = append(r.partition, newPartitionField(f.name, w, r.valueType(w["type"])))
			isWanted = true
		}
		allType, wantedType, err := r.restate(w["type"], f, depth+1)
		if err != nil {
			return nil, nil, err
		}
		allFields = append(allFields, object{"name": f.name, "type": allType})
		if isWanted {
			wantedFields = append(wantedFields, object{"name": f.name, "type": wantedType})
		}
	}
	return object{"type": "record", "name": name, "fields": allFields}, object{"type": "record", "name": name, "fields": wantedFields}, nil
}

// match finds fields among the written ones by id, as Java does, and failing that by name. It returns them by position.
func match(written []object, fields []field) (map[int]field, error) {
	matched := map[int]field{}
	var rest []field
	for _, f := range fields {
		if i := slices.IndexFunc(written, func(w object) bool { return idOf(w) == f.id }); i >= 0 {
			matched[i] = f
		} else {
			rest = append(rest, f)
		}
	}
	for _, f := range rest {
		i := slices.IndexFunc(written, func(w object) bool {
			hasFormerName := f.formerName != "" && w["name"] == f.formerName
			return w["name"] == f.name || hasFormerName
		})
		if _, taken := matched[i]; i >= 0 && !taken {
			matched[i] = f
		} else if f.required {
			return nil, fmt.Errorf("it has no field %s", f.name)
		}
	}
	return matched, nil
}

// idOf returns a field's id, or -1.
func idOf(written object) int {
	if id, ok := written["field-id"].(float64); ok {
		return int(id)
	}
	return -1
}

// define returns a type that is no union as an object, and remembers a named one.
func (r *restatement) define(written any) object {
	node, isObject := written.(object)
	if !isObject {
		node = object{"type": written}
	}
	if reference, ok := node["type"].(string); ok && r.named[reference] != nil {
		return r.named[reference]
	}
	name, _ := node["name"].(string)
	if kind := node["type"]; kind == "record" || kind == "fixed" || kind == "enum" {
		r.named[name] = node
		r.named[name[strings.LastIndexByte(name, '.')+1:]] = node
		if namespace, ok := node["namespace"].(string); ok {
			r.named[namespace+"."+name] = node
		}
	}
	return node
}

// valueType looks through a union with null.
func (r *restatement) valueType(written any) object {
	union, isUnion := written.([]any)
	if !isUnion {
		return r.define(written)
	}
	for _, branch := range union {
		if node := r.define(branch); node["type"] != "null" {
			return node
		}
	}
	return nil
}

func objectsOf(list any) (objects []object) {
	items, _ := list.([]any)
	for _, item := range items {
		o, _ := item.(object)
		objects = append(objects, o)
	}
	return objects
}
