package footer

import (
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func drawHeader(t *rapid.T) []byte {
	number := func() int32 { return rapid.Int32().Draw(t, "number") }
	encoding := func() format.Encoding { return format.Encoding(rapid.IntRange(0, 9).Draw(t, "encoding")) }
	flag := func() bool { return rapid.Bool().Draw(t, "flag") }
	statistics := format.Statistics{NullCount: int64(number()), MinValue: rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(t, "bound")}
	h := format.PageHeader{Type: format.PageType(rapid.IntRange(0, 3).Draw(t, "type")), UncompressedPageSize: number(), CompressedPageSize: number(), CRC: number()}
	switch rapid.IntRange(0, 2).Draw(t, "kind") {
	case 0:
		h.DataPageHeader = thrift.New(format.DataPageHeader{
			NumValues: number(), Encoding: encoding(), DefinitionLevelEncoding: encoding(), RepetitionLevelEncoding: encoding(), Statistics: statistics,
		})
	case 1:
		h.DictionaryPageHeader = thrift.New(format.DictionaryPageHeader{NumValues: number(), Encoding: encoding(), IsSorted: flag()})
	default:
		h.DataPageHeaderV2 = thrift.New(format.DataPageHeaderV2{
			NumValues: number(), NumNulls: number(), NumRows: number(), Encoding: encoding(), Statistics: statistics,
			DefinitionLevelsByteLength: number(), RepetitionLevelsByteLength: number(), IsCompressed: thrift.Null[bool]{V: flag(), Valid: flag()},
		})
	}
	data, err := Marshal(&h)
	require.NoError(t, err)
	return append(data, "the page's body"...)
}

// requireSameHeader reports whether the shortcut took the header.
func requireSameHeader(t require.TestingT, data []byte) bool {
	var got, want PageHeader
	n, usual := usualHeader(data, &got)
	if usual {
		wantSize, err := new(Decoder).Decode(data, &want)
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.Equal(t, wantSize, n)
	}
	return usual
}

func TestUsualHeadersDecodeAsByReflection(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := drawHeader(t)
		require.True(t, requireSameHeader(t, data))
		for bit := range 8 * len(data) {
			data[bit/8] ^= 1 << (bit % 8)
			requireSameHeader(t, data)
			data[bit/8] ^= 1 << (bit % 8)
			requireSameHeader(t, data[:bit/8])
		}
	})
}

func FuzzHeader(f *testing.F) {
	for seed := range 6 {
		f.Add(rapid.Custom(drawHeader).Example(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { requireSameHeader(t, data) })
}
