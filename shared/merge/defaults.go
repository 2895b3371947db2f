package merge

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"

	"github.com/apache/iceberg-go"
)

// AddDefaults takes the initial defaults of a schema, in the metadata's own JSON, for the fields that have none yet.
func (t *Table) AddDefaults(storedSchema []byte) error {
	var root storedType
	if err := json.Unmarshal(storedSchema, &root); err != nil {
		return fmt.Errorf("read the defaults of a schema: %w", err)
	}
	if t.Defaults == nil {
		t.Defaults = map[int]json.RawMessage{}
	}
	root.collect(t.Defaults)
	return nil
}

// storedType is the part of a type's JSON that leads to defaults.
type storedType struct {
	Fields []struct {
		ID      int             `json:"id"`
		Type    *storedType     `json:"type"`
		Default json.RawMessage `json:"initial-default"`
	} `json:"fields"`
	Element *storedType `json:"element"`
	Key     *storedType `json:"key"`
	Value   *storedType `json:"value"`
}

// UnmarshalJSON passes over a primitive type, which is a string.
func (s *storedType) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	type nested storedType
	return json.Unmarshal(data, (*nested)(s))
}

func (s *storedType) collect(defaults map[int]json.RawMessage) {
	if s == nil {
		return
	}
	for _, field := range s.Fields {
		if field.Default != nil && defaults[field.ID] == nil {
			defaults[field.ID] = field.Default
		}
		field.Type.collect(defaults)
	}
	s.Element.collect(defaults)
	s.Key.collect(defaults)
	s.Value.collect(defaults)
}

// defaultsToItsFields reports whether a struct has the default {}, which stands for the defaults of its fields.
func defaultsToItsFields(field iceberg.NestedField) bool {
	_, isStruct := field.Type.(*iceberg.StructType)
	values, isObject := field.InitialDefault.(map[string]any)
	return isStruct && isObject && len(values) == 0
}

// initialDefault turns a default from Iceberg's JSON form into its binary one. stored is nil if only the field has it.
func initialDefault(field iceberg.NestedField, stored json.RawMessage) (_ []byte, err error) {
	if stored == nil {
		n, isNumber := field.InitialDefault.(float64)
		if isNumber && math.Abs(n) >= 1<<53 && field.Type.Equals(iceberg.Int64Type{}) {
			return nil, errors.New("iceberg-go rounds longs from 2^53")
		}
		stored, err = json.Marshal(field.InitialDefault)
		if err != nil {
			return nil, err
		}
	}
	text := string(stored)
	_ = json.Unmarshal(stored, &text) // a number or a boolean is its own text
	switch t := field.Type.(type) {
	case iceberg.StringType:
		return append([]byte{}, text...), nil
	case iceberg.BinaryType, iceberg.FixedType:
		return hex.AppendDecode([]byte{}, []byte(text))
	case iceberg.Float32Type: // engines round twice, by way of a double
		n, err := strconv.ParseFloat(text, 64)
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(n))), err
	case iceberg.DecimalType:
		return decimalDefault(text, t)
	case iceberg.DateType:
		return datedDefault(text, t, 1)
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return datedDefault(text, t, secondsInADay*1_000_000)
	}
	return parseLiteral(text, field.Type)
}

func parseLiteral(text string, t iceberg.Type) ([]byte, error) {
	literal, err := iceberg.StringLiteral(text).To(t)
	if err != nil {
		return nil, err
	}
	return literal.MarshalBinary()
}

var signedYear = regexp.MustCompile(`^([+-]\d{4,7})(-.*)$`)

// datedDefault also reads the years before 0 and after 9999, which Go cannot parse. The calendar repeats every 400 years.
func datedDefault(text string, t iceberg.Type, unitsInADay int64) ([]byte, error) {
	const cycleYears, cycleDays, baseYear = 400, 146_097, 2000
	parts := signedYear.FindStringSubmatch(text)
	if parts == nil {
		return parseLiteral(text, t)
	}
	year, err := strconv.ParseInt(parts[1], 10, 64)
	if err != nil {
		return nil, err
	}
	cycles := (year - baseYear) / cycleYears
	value, err := parseLiteral(fmt.Sprintf("%d%s", year-cycles*cycleYears, parts[2]), t)
	if err != nil {
		return nil, err
	}
	// A sum that wraps around is still right in the bytes that the type keeps.
	var wide [8]byte
	copy(wide[:], value)
	sum := binary.LittleEndian.Uint64(wide[:]) + uint64(cycles*cycleDays*unitsInADay)
	return binary.LittleEndian.AppendUint64(nil, sum)[:len(value)], nil
}

// decimalDefault works in whole numbers. iceberg-go goes through a binary fraction, and rounds.
func decimalDefault(text string, t iceberg.DecimalType) ([]byte, error) {
	power := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
	value, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, fmt.Errorf("%q is not a number", text)
	}
	value.Mul(value, new(big.Rat).SetInt(power(t.Scale())))
	unscaled := value.Num()
	if !value.IsInt() || unscaled.CmpAbs(power(t.Precision())) >= 0 {
		return nil, fmt.Errorf("%s is not a %s", text, t)
	}
	width := decimalWidth(t.Precision())
	twosComplement := unscaled.Mod(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*width)))
	return twosComplement.FillBytes(make([]byte, width)), nil
}
