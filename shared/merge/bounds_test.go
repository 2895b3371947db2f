package merge

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/sortkey"
)

// footerOf returns a file's bytes before its footer, and the footer.
func (b *bench) footerOf(path string) (body []byte, meta footer.File) {
	data, err := os.ReadFile(path)
	require.NoError(b.t, err)
	end := len(data) - trailerBytes
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	_, err = new(footer.Decoder).Decode(data[start:end], &meta)
	require.NoError(b.t, err)
	return data[:start:start], meta
}

// editFooter changes what an input says of itself, and keeps its recorded size right.
func (b *bench) editFooter(input *Input, change func(*footer.File)) {
	data, meta := b.footerOf(input.Path)
	change(&meta)
	tail, err := footer.Marshal(&meta)
	require.NoError(b.t, err)
	data = slices.Concat(data, tail, binary.LittleEndian.AppendUint32(nil, uint32(len(tail))), []byte(footer.Magic))
	require.NoError(b.t, os.WriteFile(input.Path, data, 0o600))
	input.Size = int64(len(data))
}

// uuidOf starts the two halves of a UUID with these bytes.
func uuidOf(high, low byte) uuid.UUID { return uuid.UUID{0: high, 8: low, 15: 1} }

func TestUUIDBoundsHoldAsBytesAndAsSignedLongsOrAreAbsent(t *testing.T) {
	schema := schemaOf(`{"id":1,"name":"key","type":"uuid","required":false},
		{"id":2,"name":"s","required":false,"type":{"type":"struct","fields":[{"id":4,"name":"key","type":"uuid","required":false}]}},
		{"id":3,"name":"l","required":false,"type":{"type":"list","element-id":5,"element-required":false,"element":"uuid"}}`)
	for _, c := range []struct {
		name      string
		low, high uuid.UUID
		bounded   bool
	}{
		{"the high halves differ in sign", uuidOf(0x10, 0x80), uuidOf(0x90, 0x80), false},
		{"equal high halves, and low halves that differ in sign", uuidOf(0x10, 0x10), uuidOf(0x10, 0x90), false},
		{"all are positive", uuidOf(0x10, 0x90), uuidOf(0x70, 0x80), true},
		{"all are negative", uuidOf(0x80, 0x10), uuidOf(0xF0, 0x10), true},
	} {
		for _, path := range []string{"re-encoded", "sorted", "spliced"} {
			t.Run(c.name+"/"+path, func(t *testing.T) {
				b := newBench(t, t.TempDir(), schema)
				rows := []row{{}}
				for _, key := range []uuid.UUID{c.low, c.high} {
					rows = append(rows, row{"key": key, "s": row{"key": key}, "l": []any{key}})
				}
				switch path {
				case "sorted":
					b.Order = &sortkey.Order{Fields: []sortkey.Field{{ID: 1, Transform: "identity"}}}
				case "spliced":
					rows = append(rows, slices.Repeat([]row{{}}, spliceRows)...)
				}
				b.add(schema, rows, parquet.WithPageIndexEnabled(true))

				result := b.merge()

				require.Equal(t, path == "spliced", result.SplicedRows > 0)
				lower, upper := map[int][]byte{}, map[int][]byte{}
				if c.bounded {
					lower, upper = map[int][]byte{1: c.low[:], 4: c.low[:]}, map[int][]byte{1: c.high[:], 4: c.high[:]}
				}
				output := result.Outputs[0]
				require.Equal(t, lower, output.Metrics.LowerBounds)
				require.Equal(t, upper, output.Metrics.UpperBounds)
				_, meta := b.footerOf(output.Path)
				for _, chunk := range meta.RowGroups[0].Columns {
					statistics := chunk.Meta.Statistics.V
					require.Equal(t, string(lower[1]), statistics.Min.V)
					require.Equal(t, string(upper[1]), statistics.Max.V)
					require.EqualValues(t, len(rows)-2, statistics.NullCount.V)
					require.Equal(t, c.bounded, chunk.ColumnIndexLength > 0)
				}
			})
		}
	}
}

func TestAnInputsUUIDBoundsAreNotBelieved(t *testing.T) {
	schema := schemaOf(`{"id":1,"name":"key","type":"uuid","required":true}`)
	b := newBench(t, t.TempDir(), schema)
	low, high := uuidOf(0x10, 0x10), uuidOf(0x20, 0x10)
	b.add(schema, slices.Repeat([]row{{"key": low}, {"key": high}}, spliceRows/2))
	b.editFooter(&b.Inputs[0], func(meta *footer.File) { meta.RowGroups[0].Columns[0].Meta.Statistics.V.Max.V = string(low[:]) })

	require.Equal(t, high[:], b.merge().Outputs[0].Metrics.UpperBounds[1])

	scanner, err := NewScanner(b.Store, b.Table, iceberg.NewSchema(0, schema.Field(0)))
	require.NoError(t, err)
	scan, err := scanner.Open(t.Context(), b.Inputs[0])
	require.NoError(t, err)
	sought, found := make([]column.Sought, 1), false
	sought[0].Add(scanner.Types[0], column.Vector{Entries: 1, Values: column.Values{Data: high[:]}})
	require.NoError(t, scan.Read(t.Context(), sought, func(_ int64, columns []column.Vector) error {
		found = found || bytes.Contains(columns[0].Values.Data, high[:])
		return nil
	}))
	require.True(t, found, "the row group was skipped")
}

func TestABoundOfZeroHoldsForBothZeros(t *testing.T) {
	const zero, negativeZero = "\x00\x00\x00\x00", "\x00\x00\x00\x80"
	schema := schemaOf(`{"id":1,"name":"x","type":"float","required":true}`)
	for _, reencode := range []bool{true, false} {
		t.Run(fmt.Sprint("re-encoded ", reencode), func(t *testing.T) {
			b := newBench(t, t.TempDir(), schema)
			b.Reencode = reencode
			path := b.add(schema, slices.Repeat([]row{{"x": 0.0}, {"x": "-0"}}, spliceRows/2), parquet.WithPageIndexEnabled(true))
			// A writer that takes the zeros as equal keeps the first that it meets.
			b.editFooter(&b.Inputs[0], func(meta *footer.File) { meta.RowGroups[0].Columns[0].Meta.Statistics.V.Min.V = zero })
			b.edit(path, func(data []byte) []byte {
				_, meta := b.footerOf(path)
				chunk := meta.RowGroups[0].Columns[0]
				index := data[chunk.ColumnIndexOffset:][:chunk.ColumnIndexLength]
				copy(index, bytes.ReplaceAll(index, []byte(negativeZero), []byte(zero)))
				return data
			})

			result := b.merge()

			require.Equal(t, reencode, result.SplicedRows == 0)
			output := result.Outputs[0]
			require.Equal(t, negativeZero, string(output.Metrics.LowerBounds[1]))
			require.Equal(t, zero, string(output.Metrics.UpperBounds[1]))
			data, meta := b.footerOf(output.Path)
			chunk := meta.RowGroups[0].Columns[0]
			require.Equal(t, negativeZero, chunk.Meta.Statistics.V.Min.V)
			require.Equal(t, zero, chunk.Meta.Statistics.V.Max.V)
			var index footer.ColumnIndex
			_, err := new(footer.Decoder).Decode(data[chunk.ColumnIndexOffset:], &index)
			require.NoError(t, err)
			require.Equal(t, negativeZero, string(index.MinValues[0]))
			require.Equal(t, zero, string(index.MaxValues[0]))
		})
	}
}
