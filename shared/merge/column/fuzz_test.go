package column

import (
	"bytes"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"sinter/shared/limits/limitstest"
	"sinter/shared/merge/footer"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func FuzzHybrid(f *testing.F) {
	f.Add([]byte{3, 0x88, 0xC6, 0xFA, 20, 5}, uint8(3), uint16(18))
	f.Add([]byte{0xFF, 0xFF, 0xFF, 0xFF, 0x0F, 1}, uint8(32), uint16(1))
	f.Add([]byte{1, 0, 2, 1}, uint8(1), uint16(1))
	f.Fuzz(func(t *testing.T, data []byte, width uint8, count uint16) {
		var h hybrid
		got := make([]int32, count)
		limitstest.RequireWithin(t, 1<<20+4*len(data), func() { _ = h.decode(got, data, uint(width)) })

		// The same bytes as numbers, through parquet-go's encoder.
		width = width%32 + 1
		want := make([]int32, len(data))
		for i, b := range data {
			want[i] = int32(uint32(b) * 0x01010101 >> (32 - width))
		}
		got = make([]int32, len(want))
		require.NoError(t, h.decode(got, must((&rle.Encoding{BitWidth: int(width)}).EncodeInt32(nil, want)), uint(width)))
		require.Equal(t, want, got)
	})
}

var fuzzedTypes = []Type{
	{Physical: format.ByteArray}, {Physical: format.FixedLenByteArray, Width: 3}, {Physical: format.Boolean, Width: 1},
	{Physical: format.Int32, Width: 4}, {Physical: format.Int64, Width: 8}, {Physical: format.Double, Width: 8},
}

func FuzzValues(f *testing.F) {
	words, ends := []byte("abcabdabd"), []uint32{0, 3, 6, 9}
	f.Add(must(parquet.DeltaByteArray.EncodeByteArray(nil, words, ends)), uint8(0), uint8(format.DeltaByteArray), uint8(3))
	f.Add(must(parquet.DeltaByteArray.EncodeFixedLenByteArray(nil, words, 3)), uint8(1), uint8(format.DeltaByteArray), uint8(3))
	f.Add(must(parquet.DeltaLengthByteArray.EncodeByteArray(nil, words, ends)), uint8(0), uint8(format.DeltaLengthByteArray), uint8(3))
	f.Add(must(parquet.DeltaBinaryPacked.EncodeInt32(nil, []int32{5, -9, 1 << 30})), uint8(3), uint8(format.DeltaBinaryPacked), uint8(3))
	f.Add(must(parquet.DeltaBinaryPacked.EncodeInt64(nil, []int64{5, -9, 1 << 60})), uint8(4), uint8(format.DeltaBinaryPacked), uint8(3))
	f.Add([]byte{1, 0, 0, 0, 'a'}, uint8(0), uint8(format.Plain), uint8(1))
	f.Add([]byte{2, 0, 0, 0, 6, 1}, uint8(2), uint8(format.RLE), uint8(3))
	f.Add(make([]byte, 16), uint8(5), uint8(format.ByteStreamSplit), uint8(2))
	// One prefix, and then a claim of two billion suffixes.
	f.Add([]byte{0x80, 1, 4, 1, 0, 0x80, 1, 4, 0xFF, 0xFF, 0xFF, 0xFF, 7, 0}, uint8(0), uint8(format.DeltaByteArray), uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, kind, encoding, count uint8) {
		typ := fuzzedTypes[int(kind)%len(fuzzedTypes)]
		var values Values
		var err error
		limitstest.RequireWithin(t, 4<<20+512*len(data), func() { values, err = new(valueDecoder).decode(typ, format.Encoding(encoding), data, int(count)) })
		if err == nil {
			require.Equal(t, int(count), values.Len(typ.Width))
			for i := range int(count) {
				require.LessOrEqual(t, len(values.At(typ.Width, i)), max(len(data), typ.Width))
			}
		}
	})
}

func FuzzDeltaByteArraysAgreeWithTheirWriter(f *testing.F) {
	f.Add([]byte("apple apply  ape b"))
	f.Add(bytes.Repeat([]byte("abc abd x "), 100))
	f.Fuzz(func(t *testing.T, text []byte) {
		var want Values
		for word := range bytes.SplitSeq(text, []byte(" ")) {
			want.push(word)
		}
		var d valueDecoder
		for encoding, data := range map[format.Encoding][]byte{
			format.DeltaByteArray:       must(parquet.DeltaByteArray.EncodeByteArray(nil, want.Data, want.Offsets)),
			format.DeltaLengthByteArray: must(parquet.DeltaLengthByteArray.EncodeByteArray(nil, want.Data, want.Offsets)),
		} {
			got, err := d.decode(fuzzedTypes[0], encoding, data, want.Len(0))
			require.NoError(t, err)
			require.Equal(t, want.Offsets, got.Offsets)
			require.Equal(t, string(want.Data), string(got.Data))
		}
	})
}

// FuzzPages reads a chunk of 40 rows of a list column. What reads must survive being written and read again.
func FuzzPages(f *testing.F) {
	const rows = 40
	codecs := []string{"none", "zstd", "snappy", "gzip", "lz4", "brotli"}
	listOf := func(kind uint8) Type {
		t := fuzzedTypes[int(kind)%len(fuzzedTypes)]
		t.MaxDef, t.MaxRep = 2, 1
		return t
	}
	write := func(t Type, codec uint8, v Vector) (Chunk, []byte) {
		w := NewWriter(t, Options{Codec: must(NewCodec(codecs[int(codec)%len(codecs)], 0)), PageBytes: 1 << 10, PageRows: 25, DictionaryBytes: 1 << 10, DictionaryMemory: 1 << 20})
		chunk := must(func() (Chunk, error) {
			if err := w.Write(v); err != nil {
				return Chunk{}, err
			}
			return w.Finish()
		}())
		return chunk, bytes.Join(chunk.Pages, nil)
	}
	read := func(t Type, meta footer.Column, data []byte) (all Vector, err error) {
		var r Reader
		meta.CompressedSize, meta.DataPageOffset, meta.DictionaryPageOffset = int64(len(data)), 0, 0
		r.Reset(t, &meta, rows, func(offset, _, _ int64) ([]byte, error) { return data[offset:], nil })
		err = r.Read(rows, func(v Vector) error { all.Append(v); return nil })
		return all, err
	}
	for kind := range uint8(len(fuzzedTypes)) {
		t, v := listOf(kind), Vector{Entries: 2 * rows}
		for i := range v.Entries {
			v.Rep, v.Def = append(v.Rep, uint8(i%2)), append(v.Def, uint8(1+min(i%5, 1)))
			if i%5 > 0 {
				v.Values.Add(t.Width, bytes.Repeat([]byte{byte(i % 2)}, max(t.Width, 1)))
			}
		}
		for _, codec := range []uint8{0, kind} {
			_, data := write(t, codec, v)
			f.Add(withoutChecksums(data), kind, codec)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, kind, codec uint8) {
		typ, meta := listOf(kind), footer.Column{NumValues: 2 * rows, Codec: must(NewCodec(codecs[int(codec)%len(codecs)], 0)).CompressionCodec()}
		var first Vector
		var err error
		limitstest.RequireWithin(t, 256<<20, func() { first, err = read(typ, meta, data) })
		if err != nil {
			return
		}
		require.Equal(t, rows, first.rows())
		require.Equal(t, first.defined(typ), first.Values.Len(typ.Width))
		chunk, written := write(typ, 0, first)
		second, err := read(typ, chunk.Meta, written)
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
}

// withoutChecksums lets a mutation reach the decoders.
func withoutChecksums(pages []byte) (bare []byte) {
	for len(pages) > 0 {
		var header footer.PageHeader
		n := must(new(footer.Decoder).Decode(pages, &header))
		header.CRC.Reset()
		bare = append(append(bare, must(footer.Marshal(&header))...), pages[n:][:header.CompressedSize]...)
		pages = pages[n+int(header.CompressedSize):]
	}
	return bare
}
