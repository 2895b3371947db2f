package sortkey

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/limits/limitstest"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"id DESC NULLS LAST, `full name`", "zorder(id, s.at, x)", "bucket(16, id), days(s.at) desc, truncate(`full name`, 2)",
		"bucket(0, id)", "truncate(price, 0)", "truncate(4294967296, id)", "bucket(4294967296, price)", "void(x)", "tags.element",
	} {
		f.Add(seed)
	}
	values := map[int][]byte{1: {7, 0, 0, 0x80}, 2: []byte("é"), 3: {0, 0, 0, 0, 0, 0, 0xF8, 0x7F}, 4: {0xFF}, 6: {1, 0, 0, 0, 0, 0, 0, 0}}
	f.Fuzz(func(t *testing.T, text string) {
		limitstest.RequireWithin(t, 8<<20+1000*len(text), func() {
			order, err := parse(text, schema)
			if err != nil {
				return
			}
			encoder, err := NewEncoder(order, schema)
			if err != nil {
				return
			}
			// An order that is accepted survives its plan, and sorts.
			stored, err := json.Marshal(order)
			require.NoError(t, err)
			var again Order
			require.NoError(t, json.Unmarshal(stored, &again))
			require.Equal(t, order.Suffix(schema), again.Suffix(schema))
			var row [][]byte
			for _, field := range order.Fields {
				row = append(row, values[field.ID])
			}
			key, err := encoder.Append(nil, row)
			require.NoError(t, err)
			first, last := encoder.Span(row[0], row[0], false)
			require.True(t, string(first) <= string(key) && (order.Z || string(key) <= string(last)), "a row lies within its own bounds")
		})
	})
}
