// Package filter reads a --where expression, and picks the files that may hold
// a matching row. It picks whole files: no row is ever filtered out.
package filter

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/partition"
)

// Filter is an expression bound to a table. A nil Filter picks everything.
type Filter struct {
	root  node
	specs partition.Specs
}

// Parse reads an expression such as day >= '2026-01-01' AND region IN ('eu', 'us').
// It returns nil for an empty one.
func Parse(text string, schema *iceberg.Schema, specs partition.Specs) (*Filter, error) {
	if text == "" {
		return nil, nil
	}
	root, err := parse(text, schema)
	if err != nil {
		return nil, fmt.Errorf("invalid filter %.200q: %w", text, err)
	}
	return &Filter{root, specs}, nil
}

// MayMatchManifest judges a manifest by its partition summaries.
func (f *Filter) MayMatchManifest(manifest iceberg.ManifestFile) bool {
	if f == nil {
		return true
	}
	spec := f.specs[int(manifest.PartitionSpecID())]
	ranges := f.specs.Ranges(manifest)
	return ranges == nil || f.root.mayMatch(func(p predicate) bool { return p.mayMatchPartitions(spec, ranges) })
}

// MayMatchFile judges a file by its partition and its metrics.
func (f *Filter) MayMatchFile(file iceberg.DataFile, in partition.Partition) bool {
	if f == nil {
		return true
	}
	ranges := make([]partition.Range, len(in.Values))
	for i, value := range in.Values {
		ranges[i] = partition.Exactly(value)
	}
	measured := partition.Measured(file)
	return f.root.mayMatch(func(p predicate) bool {
		return p.mayMatchPartitions(f.specs[in.Spec], ranges) && mayMatch(p.op, p.literal, measured(p.field.ID, p.field.Type))
	})
}

// node is an expression without NOT, which is pushed into the predicates.
type node interface {
	negate() node
	mayMatch(judge func(predicate) bool) bool
}

// junction is AND if all is set, and otherwise OR.
type junction struct {
	all      bool
	operands []node
}

func (j junction) negate() node {
	negated := junction{all: !j.all}
	for _, operand := range j.operands {
		negated.operands = append(negated.operands, operand.negate())
	}
	return negated
}

func (j junction) mayMatch(judge func(predicate) bool) bool {
	if j.all {
		return !slices.ContainsFunc(j.operands, func(n node) bool { return !n.mayMatch(judge) })
	}
	return slices.ContainsFunc(j.operands, func(n node) bool { return n.mayMatch(judge) })
}

type predicate struct {
	field iceberg.NestedField
	op    iceberg.Operation
	// literal is nil in a test for null.
	literal iceberg.Literal
}

func (p predicate) negate() node {
	p.op = p.op.Negate()
	return p
}

func (p predicate) mayMatch(judge func(predicate) bool) bool { return judge(p) }

func (p predicate) mayMatchPartitions(spec *partition.Spec, ranges []partition.Range) bool {
	for i, field := range spec.Fields() {
		if field.SourceID() != p.field.ID {
			continue
		}
		if op, literal, ok := p.project(field.Transform); ok && !mayMatch(op, literal, ranges[i]) {
			return false
		}
	}
	return true
}

// project returns a test on a partition value that every matching row passes, if there is one.
func (p predicate) project(transform iceberg.Transform) (iceberg.Operation, iceberg.Literal, bool) {
	op, literal := p.op, p.literal
	switch transform.(type) {
	case iceberg.IdentityTransform:
		return op, literal, true
	case iceberg.BucketTransform, iceberg.TruncateTransform, iceberg.TimeTransform:
	default:
		return op, nil, false
	}
	switch ordered := transform.PreservesOrder(); {
	case literal == nil:
		return op, nil, true
	case op == iceberg.OpLT && ordered:
		op, literal = iceberg.OpLTEQ, step(literal, -1)
	case op == iceberg.OpGT && ordered:
		op, literal = iceberg.OpGTEQ, step(literal, 1)
	case op == iceberg.OpEQ, op == iceberg.OpLTEQ && ordered, op == iceberg.OpGTEQ && ordered:
	default:
		return op, nil, false
	}
	result := transform.Apply(iceberg.Optional[iceberg.Literal]{Val: literal, Valid: true})
	return op, result.Val, result.Valid
}

// step moves a time to its neighbour, so that ts < midnight leaves the next day out.
func step(literal iceberg.Literal, by int32) iceberg.Literal {
	switch v := literal.(type) {
	case iceberg.DateLiteral:
		return v + iceberg.DateLiteral(by)
	case iceberg.TimestampLiteral:
		return v + iceberg.TimestampLiteral(by)
	}
	return literal
}

func mayMatch(op iceberg.Operation, literal iceberg.Literal, r partition.Range) bool {
	if op == iceberg.OpIsNull {
		return !r.NoNulls
	}
	if r.OnlyNulls || literal == nil {
		return !r.OnlyNulls
	}
	v, err := partition.ValueOf(literal)
	if err != nil || r.Low == nil || r.High == nil {
		return true
	}
	low, high := bytes.Compare(r.Low, v), bytes.Compare(r.High, v)
	switch op {
	case iceberg.OpLT:
		return low < 0
	case iceberg.OpLTEQ:
		return low <= 0
	case iceberg.OpGT:
		return high > 0
	case iceberg.OpGTEQ:
		return high >= 0
	case iceberg.OpEQ:
		return r.MayHold(v)
	case iceberg.OpNEQ:
		return low != 0 || high != 0
	case iceberg.OpStartsWith:
		startsByPrefix := low <= 0 || bytes.HasPrefix(r.Low, v)
		return high >= 0 && startsByPrefix
	}
	return true
}
