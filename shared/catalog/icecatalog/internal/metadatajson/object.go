package metadatajson

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// object is a JSON object whose members keep their order and their spelling.
// Values are slices of the parsed text, so splitting a large file copies nothing.
type object struct {
	members []member
	index   map[string]int
	// changed is set once the object is no longer what its text says.
	changed bool
}

type member struct {
	name string
	// value is nil once the member is removed.
	value []byte
}

// reader walks the members or elements of one JSON value.
type reader struct {
	*jsontext.Decoder
	text []byte
}

func newReader(text []byte, opening jsontext.Kind) (reader, error) {
	r := reader{jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), text}
	token, err := r.ReadToken()
	if err == nil && token.Kind() != opening {
		err = errors.New("expected " + opening.String() + ", found " + token.Kind().String())
	}
	return r, err
}

func (r reader) value() ([]byte, error) {
	value, err := r.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(r.InputOffset())
	return r.text[end-len(value) : end : end], nil
}

// parseObject follows Java: the last of two members with one name wins, and text after the object is ignored.
func parseObject(text []byte) (*object, error) {
	r, err := newReader(text, '{')
	if err != nil {
		return nil, err
	}
	o := &object{index: map[string]int{}}
	count := 0
	for ; r.PeekKind() != '}'; count++ {
		token, err := r.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		value, err := r.value()
		if err != nil {
			return nil, err
		}
		o.set(name, value)
	}
	if _, err := r.ReadToken(); err != nil {
		return nil, err
	}
	o.changed = count > len(o.members) || len(bytes.TrimSpace(text[r.InputOffset():])) > 0
	return o, nil
}

// parseArray returns the elements of an array. An absent one has none.
func parseArray(text []byte) ([][]byte, error) {
	if text == nil {
		return nil, nil
	}
	r, err := newReader(text, '[')
	if err != nil {
		return nil, err
	}
	var elements [][]byte
	for r.PeekKind() != ']' {
		element, err := r.value()
		if err != nil {
			return nil, err
		}
		elements = append(elements, element)
	}
	return elements, nil
}

// get returns nil for a member that is absent or null.
func (o *object) get(name string) []byte {
	i, ok := o.index[name]
	if !ok || string(o.members[i].value) == "null" {
		return nil
	}
	return o.members[i].value
}

func (o *object) has(name string) bool { return o.get(name) != nil }

func (o *object) text(name string) (text string, ok bool) {
	err := json.Unmarshal(o.get(name), &text)
	return text, err == nil
}

// number returns 0 for anything but an integer.
func (o *object) number(name string) int {
	n, _ := strconv.Atoi(string(o.get(name)))
	return n
}

func (o *object) set(name string, value []byte) {
	i, ok := o.index[name]
	if !ok {
		i = len(o.members)
		o.index[name] = i
		o.members = append(o.members, member{name: name})
	}
	if !bytes.Equal(o.members[i].value, value) {
		o.members[i].value = value
		o.changed = true
	}
}

func (o *object) setText(name, text string) { o.set(name, appendQuoted(nil, text)) }

func (o *object) setNumber(name string, n int64) { o.set(name, strconv.AppendInt(nil, n, 10)) }

func (o *object) remove(name string) {
	if _, ok := o.index[name]; ok {
		o.set(name, nil)
	}
}

// editEach applies change to each object in an array.
func (o *object) editEach(name string, change func(*object)) {
	elements, err := parseArray(o.get(name))
	if err != nil {
		return
	}
	changed := false
	for i, element := range elements {
		elements[i] = edit(element, change)
		changed = changed || !bytes.Equal(elements[i], element)
	}
	if changed {
		o.set(name, encodeArray(elements))
	}
}

// editMember applies change to a member that is an object.
func (o *object) editMember(name string, change func(*object)) {
	if o.has(name) {
		o.set(name, edit(o.get(name), change))
	}
}

// edit applies change to an object. Any other value is returned as it is, for iceberg-go to judge.
func edit(text []byte, change func(*object)) []byte {
	o, err := parseObject(text)
	if err != nil {
		return text
	}
	change(o)
	if !o.changed {
		return text
	}
	return o.encode()
}

func (o *object) encode() []byte {
	size := len("{}")
	for _, m := range o.members {
		size += len(m.name) + len(`"":,`) + len(m.value)
	}
	text := append(make([]byte, 0, size), '{')
	for _, m := range o.members {
		if m.value == nil {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(appendQuoted(text, m.name), ':')
		text = append(text, m.value...)
	}
	return append(text, '}')
}

func encodeArray(elements [][]byte) []byte {
	size := len("[]")
	for _, element := range elements {
		size += len(element) + 1
	}
	text := append(make([]byte, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, element...)
	}
	return append(text, ']')
}

func appendQuoted(text []byte, s string) []byte {
	text, _ = jsontext.AppendQuote(text, s) // the error only reports that invalid UTF-8 was replaced
	return text
}
