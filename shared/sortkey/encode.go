package sortkey

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/iceberg-go"

	"sinter/shared/names"
)

const (
	signBit   = 1 << 63
	wordBytes = 8
)

// Encoder makes keys. It is for one goroutine.
type Encoder struct {
	z     bool
	terms []term
	words []uint64
	// spread is nil unless the order interleaves a few words.
	spread *spread
	// These are as in Order. With valueBytes, parts takes the place of words.
	valueBytes, keyBytes int
	parts                [][]byte
}

type term struct {
	Field
	// transform is nil for the identity.
	transform      iceberg.Transform
	source, result iceberg.Type
}

// NewEncoder fails for an order that cannot sort this schema.
func NewEncoder(o Order, schema *iceberg.Schema) (*Encoder, error) {
	e := &Encoder{z: o.Z, valueBytes: o.ValueBytes, keyBytes: o.KeyBytes}
	if o.ValueBytes > 0 {
		e.parts = make([][]byte, len(o.Fields))
	}
	if o.Z && o.ValueBytes == 0 && len(o.Fields) <= wordBytes {
		e.spread = newSpread(len(o.Fields))
	}
	for _, f := range o.Fields {
		column, _ := schema.FindFieldByID(f.ID)
		if !names.IsFlat(schema.Fields(), f.ID) {
			return nil, fmt.Errorf("the column with the id %d was dropped, or is not one primitive value for each row", f.ID)
		}
		switch column.Type.(type) {
		case iceberg.GeometryType, iceberg.GeographyType, iceberg.UnknownType, iceberg.VariantType:
			return nil, fmt.Errorf("column %s has the type %s, which has no order", column.Name, column.Type)
		}
		t := term{Field: f, source: column.Type, result: column.Type}
		if f.Transform != identity {
			var err error
			t.transform, err = iceberg.ParseTransform(f.Transform)
			_, unknown := t.transform.(iceberg.UnknownTransform)
			if err != nil || unknown || !t.transform.CanTransform(column.Type) {
				return nil, fmt.Errorf("the transform %s is unknown, or does not apply to column %s of type %s", f.Transform, column.Name, column.Type)
			}
			t.result = t.transform.ResultType(column.Type)
		}
		e.terms = append(e.terms, t)
	}
	return e, nil
}

// Append adds the key of a row. It has a value for each field, in Iceberg's binary form, or nil for null.
func (e *Encoder) Append(key []byte, row [][]byte) (_ []byte, err error) {
	e.words = e.words[:0]
	start := len(key)
	for i := range e.terms {
		t := &e.terms[i]
		value := row[i]
		if t.transform != nil && value != nil {
			value, err = t.apply(value)
			if err != nil {
				return nil, err
			}
		}
		switch {
		case !e.z:
			key = t.append(key, value)
		case e.valueBytes > 0:
			e.parts[i] = t.appendPart(e.parts[i][:0], value, e.valueBytes)
		default:
			e.words = append(e.words, t.word(value))
		}
	}
	switch {
	case e.spread != nil:
		key = e.spread.interleave(key, e.words)
	case e.z:
		key = interleaveParts(interleave(key, e.words), e.parts)
	}
	if e.keyBytes > 0 {
		key = key[:min(len(key), start+e.keyBytes)]
	}
	return key, nil
}

// Span returns keys around all rows whose first field is within bounds, in Iceberg's binary form. Nil is unknown.
func (e *Encoder) Span(low, high []byte, nulls bool) (first, last []byte) {
	t := &e.terms[0]
	end := []byte{math.MaxUint8}
	keepsOrder := t.transform == nil || t.transform.PreservesOrder()
	if e.z || low == nil || high == nil || !keepsOrder {
		return nil, append(end, end...)
	}
	if t.transform != nil {
		var lowErr, highErr error
		low, lowErr = t.apply(low)
		high, highErr = t.apply(high)
		if lowErr != nil || highErr != nil {
			return nil, end
		}
	}
	if t.Descending {
		low, high = high, low
	}
	first, last = t.append(nil, low), t.append(nil, high)
	switch {
	case nulls && t.NullsLast:
		last = end
	case nulls:
		first = nil
	}
	if len(e.terms) > 1 {
		last = append(last, end...)
	}
	return first, last
}

func (t *term) apply(value []byte) ([]byte, error) {
	literal, err := iceberg.LiteralFromBytes(t.source, value)
	if err != nil {
		return nil, err
	}
	result := t.transform.Apply(iceberg.Optional[iceberg.Literal]{Val: literal, Valid: true})
	if !result.Valid {
		return nil, nil
	}
	data, err := result.Val.MarshalBinary()
	return append([]byte{}, data...), err
}

// The first byte of a term places nulls.
const (
	nullFirst = 0
	notNull   = 1
	nullLast  = 2
)

func (t *term) append(key, value []byte) []byte {
	switch {
	case value == nil && t.NullsLast:
		return append(key, nullLast)
	case value == nil:
		return append(key, nullFirst)
	}
	key = append(key, notNull)
	start := len(key)
	switch t.result.(type) {
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType:
		// A zero is escaped, so that the two which end the value sort before anything longer.
		for zero := bytes.IndexByte(value, 0); zero >= 0; zero = bytes.IndexByte(value, 0) {
			key = append(append(key, value[:zero+1]...), math.MaxUint8)
			value = value[zero+1:]
		}
		key = append(append(key, value...), 0, 0)
	case iceberg.DecimalType:
		high, low := wide(value)
		key = binary.BigEndian.AppendUint64(key, uint64(high)^signBit)
		key = binary.BigEndian.AppendUint64(key, low)
	default:
		key = binary.BigEndian.AppendUint64(key, t.word(value))
	}
	for i := start; t.Descending && i < len(key); i++ {
		key[i] = ^key[i]
	}
	return key
}

// word returns eight bytes that sort as the value does: all of a number, and the start of anything longer. Null is 0.
func (t *term) word(value []byte) uint64 {
	le := binary.LittleEndian
	if value == nil {
		return 0
	}
	switch t.result.(type) {
	case iceberg.Int32Type, iceberg.DateType:
		return uint64(int32(le.Uint32(value))) ^ signBit
	case iceberg.Float32Type:
		return floatWord(float64(math.Float32frombits(le.Uint32(value))))
	case iceberg.Float64Type:
		return floatWord(math.Float64frombits(le.Uint64(value)))
	case iceberg.DecimalType:
		high, low := wide(value)
		if high != int64(low)>>63 {
			return ^uint64(high >> 63)
		}
		return low ^ signBit
	case iceberg.BooleanType:
		return uint64(value[0]) << 63
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType:
		var start [8]byte
		copy(start[:], value)
		return binary.BigEndian.Uint64(start[:])
	}
	return le.Uint64(value) ^ signBit
}

// floatWord puts -0.0 before 0.0, and every NaN last.
func floatWord(f float64) uint64 {
	switch bits := math.Float64bits(f); {
	case math.IsNaN(f):
		return math.MaxUint64
	case bits&signBit != 0:
		return ^bits
	default:
		return bits | signBit
	}
}

// wide extends a big-endian two's complement number to 128 bits.
func wide(value []byte) (high int64, low uint64) {
	high = int64(int8(value[0])) >> 7
	low = uint64(high)
	for _, b := range value {
		high, low = high<<8|int64(low>>56), low<<8|uint64(b)
	}
	return high, low
}

// interleave appends the top bit of each word, then the next, and so on.
func interleave(key []byte, words []uint64) []byte {
	var open byte
	for n := range 64 * len(words) {
		word := &words[n%len(words)]
		open = open<<1 | byte(*word>>63)
		*word <<= 1
		if n%8 == 7 {
			key = append(key, open)
		}
	}
	return key
}

// spread has, for each byte, its bits from the top of a word on, as far apart as there are words to interleave.
type spread [256]uint64

func newSpread(words int) *spread {
	var s spread
	for b := range s {
		for bit := range 8 {
			s[b] |= uint64(b>>(7-bit)&1) << 63 >> (bit * words)
		}
	}
	return &s
}

// interleave does the same as the function, a byte at a time.
func (s *spread) interleave(key []byte, words []uint64) []byte {
	for shift := 56; shift >= 0; shift -= 8 {
		var mixed uint64
		for i, word := range words {
			mixed |= s[uint8(word>>shift)] >> i
		}
		key = binary.BigEndian.AppendUint64(key, mixed)[:len(key)+len(words)]
	}
	return key
}

// appendPart is word, but cuts or pads a string or a binary to this many bytes.
func (t *term) appendPart(part, value []byte, length int) []byte {
	switch t.result.(type) {
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType:
		value = value[:min(len(value), length)]
		return append(append(part, value...), make([]byte, length-len(value))...)
	}
	return binary.BigEndian.AppendUint64(part, t.word(value))
}

// interleaveParts is interleave for parts of any lengths. One that has run out is passed over.
func interleaveParts(key []byte, parts [][]byte) []byte {
	var longest, bits int
	for _, part := range parts {
		longest = max(longest, len(part))
	}
	var open byte
	for n := range 8 * longest {
		for _, part := range parts {
			if n/8 >= len(part) {
				continue
			}
			open = open<<1 | part[n/8]>>(7-n%8)&1
			bits++
			if bits%8 == 0 {
				key = append(key, open)
			}
		}
	}
	return key
}
