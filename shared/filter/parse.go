package filter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/iceberg-go"

	"sinter/shared/limits"
	"sinter/shared/names"
)

// A token is a quoted text, a number, a word or a symbol.
var tokenPattern = regexp.MustCompile("^(?:" +
	`'(?:[^']|'')*'|"(?:[^"]|"")*"|` + "`(?:[^`]|``)*`" +
	`|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\b|[\pL\pN_]+|<=|>=|<>|!=|==|[=<>(),.])`)

var comparisons = map[string]iceberg.Operation{
	"=": iceberg.OpEQ, "==": iceberg.OpEQ, "!=": iceberg.OpNEQ, "<>": iceberg.OpNEQ,
	"<": iceberg.OpLT, "<=": iceberg.OpLTEQ, ">": iceberg.OpGT, ">=": iceberg.OpGTEQ,
}

// parser reads the part of Spark SQL that Iceberg can push down. Its first
// error sticks, and empties the input so that every loop ends.
type parser struct {
	schema *iceberg.Schema
	tokens []string
	depth  int
	err    error
}

func parse(text string, schema *iceberg.Schema) (node, error) {
	if err := limits.Check(limits.Expression, len(text)); err != nil {
		return nil, err
	}
	p := parser{schema: schema}
	text = strings.TrimSpace(text)
	for text != "" {
		token := tokenPattern.FindString(text)
		if token == "" {
			return nil, fmt.Errorf("cannot read it from %.30q on; check the quotes", text)
		}
		p.tokens = append(p.tokens, token)
		text = strings.TrimSpace(text[len(token):])
	}
	root := p.or()
	if len(p.tokens) > 0 {
		p.expected("AND, OR or the end")
	}
	return root, p.err
}

func (p *parser) fail(err error) {
	p.tokens = nil
	if p.err == nil {
		p.err = err
	}
}

func (p *parser) expected(what string) {
	found := "the end"
	if len(p.tokens) > 0 {
		found = p.tokens[0]
	}
	p.fail(fmt.Errorf("expected %s, and found %s", what, found))
}

func (p *parser) accept(word string) bool {
	found := len(p.tokens) > 0 && strings.EqualFold(p.tokens[0], word)
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *parser) require(word string) {
	if !p.accept(word) {
		p.expected(word)
	}
}

// next returns a name or a value without its quotes.
func (p *parser) next(what string) string {
	if len(p.tokens) == 0 || strings.ContainsAny(p.tokens[0][:1], "=<>!(),") {
		p.expected(what)
		return ""
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	if strings.ContainsAny(token[:1], "'\"`") {
		token, _, _ = names.CutQuoted(token)
	}
	return token
}

func (p *parser) or() node  { return p.series("OR", p.and) }
func (p *parser) and() node { return p.series("AND", p.term) }

func (p *parser) series(word string, operand func() node) node {
	group := junction{all: word == "AND", operands: []node{operand()}}
	for p.accept(word) {
		group.operands = append(group.operands, operand())
	}
	return group
}

func (p *parser) term() node {
	if err := limits.Check(limits.ExpressionDepth, p.depth); err != nil {
		p.fail(err)
	}
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.accept("NOT"):
		return p.term().negate()
	case p.accept("("):
		defer p.require(")")
		return p.or()
	case p.accept("TRUE"):
		return junction{all: true}
	case p.accept("FALSE"):
		return junction{}
	}
	field := p.column()
	if p.accept("IS") {
		return p.maybeNot(func() node {
			p.require("NULL")
			return predicate{field: field, op: iceberg.OpIsNull}
		})
	}
	return p.maybeNot(func() node { return p.test(field) })
}

func (p *parser) maybeNot(rest func() node) node {
	if p.accept("NOT") {
		return rest().negate()
	}
	return rest()
}

func (p *parser) column() iceberg.NestedField {
	name := p.next("a column")
	for p.accept(".") {
		name += "." + p.next("a field")
	}
	field, found := p.schema.FindFieldByName(name)
	if !found {
		field, found = p.schema.FindFieldByNameCaseInsensitive(name)
	}
	_, primitive := field.Type.(iceberg.PrimitiveType)
	switch {
	case p.accept("("):
		p.fail(fmt.Errorf("functions such as %s() are not supported; compare the column itself", name))
	case !found:
		p.fail(fmt.Errorf("the table has no column %s", name))
	case !primitive:
		p.fail(fmt.Errorf("%s is a nested column; name one of its fields", name))
	}
	return field
}

func (p *parser) test(field iceberg.NestedField) node {
	compare := func(op iceberg.Operation) node { return p.compare(field, op, p.value()) }
	for symbol, op := range comparisons {
		if p.accept(symbol) {
			return compare(op)
		}
	}
	switch {
	case p.accept("BETWEEN"):
		from := compare(iceberg.OpGTEQ)
		p.require("AND")
		return junction{all: true, operands: []node{from, compare(iceberg.OpLTEQ)}}
	case p.accept("IN"):
		p.require("(")
		defer p.require(")")
		return p.series(",", func() node { return compare(iceberg.OpEQ) })
	case p.accept("LIKE"):
		prefix, isPrefix := strings.CutSuffix(p.value(), "%")
		if !isPrefix || strings.Contains(prefix, "%") || field.Type != iceberg.PrimitiveTypes.String {
			p.fail(errors.New("LIKE takes a string column and a prefix, as in name LIKE 'abc%'"))
		}
		prefix, _, _ = strings.Cut(prefix, "_") // a wildcard; the shorter prefix picks no fewer files
		return p.compare(field, iceberg.OpStartsWith, prefix)
	case field.Type == iceberg.PrimitiveTypes.Bool:
		return p.compare(field, iceberg.OpEQ, "true")
	}
	p.expected("a comparison, IN, BETWEEN, LIKE or IS NULL")
	return junction{}
}

// value skips a type name, as in DATE '2026-01-15': the column decides the type.
func (p *parser) value() string {
	_ = p.accept("DATE") || p.accept("TIMESTAMP") || p.accept("TIMESTAMP_NTZ") || p.accept("TIME")
	if p.accept("NULL") {
		p.fail(errors.New("nothing equals NULL; use IS NULL"))
	}
	return p.next("a value")
}

func (p *parser) compare(field iceberg.NestedField, op iceberg.Operation, text string) node {
	if p.err != nil {
		return junction{}
	}
	literal, err := parseLiteral(field.Type, text)
	if err != nil {
		p.fail(fmt.Errorf("%q is not a value of %s, whose type is %s", text, field.Name, field.Type))
	}
	return predicate{field: field, op: op, literal: literal}
}
