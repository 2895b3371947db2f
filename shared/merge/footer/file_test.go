package footer

import (
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// drawFooter uses parquet-go's structures, which have fields that ours do not.
func drawFooter(t *rapid.T) []byte {
	long := func() int64 { return rapid.Int64().Draw(t, "long") }
	number := func() int32 { return rapid.Int32().Draw(t, "number") }
	some := func() int { return rapid.IntRange(0, 2).Draw(t, "count") }
	bound := func() []byte { return rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "bound") }
	file := format.FileMetaData{
		Version: 1, NumRows: long(), CreatedBy: string(bound()),
		Schema:       []format.SchemaElement{{Name: "table"}, {Name: string(bound()), Type: thrift.New(format.Int64), FieldID: number()}},
		ColumnOrders: []format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}},
	}
	for range some() {
		group := format.RowGroup{NumRows: long(), TotalByteSize: long(), FileOffset: long(), Ordinal: 3, SortingColumns: []format.SortingColumn{{Descending: true}}}
		for range some() {
			group.Columns = append(group.Columns, format.ColumnChunk{
				OffsetIndexOffset: long(), OffsetIndexLength: number(), ColumnIndexOffset: long(), ColumnIndexLength: number(),
				MetaData: format.ColumnMetaData{
					Encoding: make([]format.Encoding, some()), PathInSchema: []string{"a", string(bound())}, Codec: format.Zstd,
					NumValues: long(), TotalUncompressedSize: long(), TotalCompressedSize: long(), DataPageOffset: long(), DictionaryPageOffset: long(),
					Statistics:        format.Statistics{NullCount: long(), Min: bound(), MinValue: bound(), MaxValue: bound()},
					EncodingStats:     []format.PageEncodingStats{{PageType: format.DictionaryPage, Count: number()}},
					BloomFilterOffset: long(), BloomFilterLength: number(),
				},
			})
		}
		file.RowGroups = append(file.RowGroups, group)
	}
	data, err := Marshal(&file)
	require.NoError(t, err)
	return data
}

// requireSameFile reports whether the shortcut took the footer.
func requireSameFile(t require.TestingT, data []byte) bool {
	var got, want File
	if !new(Decoder).usualFile(data, &got) {
		return false
	}
	_, err := new(Decoder).Decode(data, &want)
	require.NoError(t, err)
	// An empty list may be nil on one side.
	wantBytes, err := Marshal(&want)
	require.NoError(t, err)
	gotBytes, err := Marshal(&got)
	require.NoError(t, err)
	require.Equal(t, wantBytes, gotBytes)
	return true
}

func TestUsualFootersDecodeAsByReflection(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := drawFooter(t)
		require.True(t, requireSameFile(t, data))
		for range 100 {
			bit := rapid.IntRange(0, 8*len(data)-1).Draw(t, "bit")
			data[bit/8] ^= 1 << (bit % 8)
			requireSameFile(t, data)
			data[bit/8] ^= 1 << (bit % 8)
			requireSameFile(t, data[:bit/8])
		}
	})
}

func TestAChangeToOneFootersSchemaDoesNotReachTheNext(t *testing.T) {
	data := rapid.Custom(drawFooter).Example(1)
	var first, second File
	require.NoError(t, new(Decoder).DecodeFile(data, &first))
	first.Schema[0].Name = "changed"
	require.NoError(t, new(Decoder).DecodeFile(data, &second))
	clear(data)
	require.Equal(t, "table", second.Schema[0].Name)
}

func FuzzUsualFile(f *testing.F) {
	for seed := range 6 {
		f.Add(rapid.Custom(drawFooter).Example(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { requireSameFile(t, data) })
}
