package footer

import (
	"bytes"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"sinter/shared/limits/limitstest"
)

// fuzzStructure checks that whatever decodes as a T is written so that it reads back the same.
func fuzzStructure[T any](f *testing.F, seeds ...T) {
	for _, seed := range seeds {
		data, err := Marshal(&seed)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Add(bytes.Repeat([]byte{0xFC}, 1000))                          // structs in unknown fields
	f.Add(append([]byte{0xF9}, bytes.Repeat([]byte{0x19}, 1000)...)) // lists of lists
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second T
		var decoder Decoder
		var err error
		limitstest.RequireWithin(t, 4<<20+1000*len(data), func() { _, err = decoder.Decode(data, &first) })
		if err != nil {
			return
		}
		written, err := Marshal(&first)
		require.NoError(t, err)
		n, err := decoder.Decode(written, &second)
		require.NoError(t, err)
		require.Equal(t, len(written), n)
		again, err := Marshal(&second)
		require.NoError(t, err)
		require.Equal(t, written, again)
	})
}

func FuzzFile(f *testing.F) {
	column := Column{
		Encodings: []format.Encoding{format.Plain}, Path: []string{"a"}, NumValues: 1,
		Statistics: thrift.New(Statistics{NullCount: thrift.New[int64](0), Min: thrift.New("a")}), EncodingStats: []format.PageEncodingStats{{Count: 1}},
	}
	leaf := Element{Name: "a", Type: thrift.New(format.Int64), FieldID: thrift.New[int32](0), Logical: format.LogicalType{Value: &format.DecimalType{Scale: 2, Precision: 9}}}
	fuzzStructure(f, File{
		Schema: []Element{{Name: "table", NumChildren: thrift.New[int32](1)}, leaf}, KeyValues: []KeyValue{{"k", "v"}},
		RowGroups: []RowGroup{{Columns: []Chunk{{Meta: column}}, NumRows: 1}},
	})
}

func FuzzPageHeader(f *testing.F) {
	fuzzStructure(f,
		PageHeader{CRC: thrift.New[int32](0), Data: thrift.New(DataPage{NumValues: 3})},
		PageHeader{Type: format.DataPageV2, DataV2: thrift.New(DataPageV2{NumValues: 3, Compressed: thrift.New(false)})},
		PageHeader{Type: format.DictionaryPage, Dictionary: thrift.New(format.DictionaryPageHeader{NumValues: 2})},
	)
}
