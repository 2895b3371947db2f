package column

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/footer"
)

// Options shape the chunks of one column.
type Options struct {
	Codec compress.Codec
	// Thorough, unless it is nil, writes the same format as Codec, slower and smaller.
	Thorough            compress.Codec
	PageBytes, PageRows int
	DictionaryBytes     int
	// Bloom is nil for no filter.
	Bloom *Bloom
}

// Writer encodes column chunks in memory. It writes only version 1 pages, in
// PLAIN or dictionary encoding, which every engine reads on its fastest path.
type Writer struct {
	t       Type
	options Options

	page     Vector
	pageRows int
	chunk    chunkBuilder
	digest   Digest
	effort   effort
	bloom    *bloomBuilder

	dictionary dictionary
	// dictionaryFull lasts for the chunk. dictionaryUseless lasts for the column.
	dictionaryFull, dictionaryUseless bool

	// plainBytes became storedBytes: the ratio for what is still buffered.
	plainBytes, storedBytes int64

	body, runs, compressed []byte
	indexes                []int32
}

// NewWriter returns a writer with an empty chunk.
func NewWriter(t Type, options Options) *Writer {
	w := &Writer{t: t, options: options, dictionaryUseless: t.Physical == format.Boolean}
	if options.Bloom != nil {
		w.bloom = &bloomBuilder{Bloom: *options.Bloom}
	}
	return w
}

// Write appends entries. Pages end only where a row does.
func (w *Writer) Write(v Vector) error {
	w.digest.Add(v)
	bytesPerRow := v.Values.plainSize()/max(v.rows(), 1) + 1
	for {
		room := min(w.options.PageRows-w.pageRows, (w.options.PageBytes-w.page.Values.plainSize())/bytesPerRow)
		if w.pageRows == 0 {
			room = max(room, 1)
		}
		var head Vector
		head, v = v.cut(w.t, v.entriesOf(max(room, 0)))
		w.page.Append(head)
		w.pageRows += head.rows()
		if v.Entries == 0 {
			return nil
		}
		if err := w.EndPage(); err != nil {
			return err
		}
	}
}

// Size estimates the stored size of the chunk. It is closest right after EndPage.
func (w *Writer) Size() int64 {
	buffered := int64(w.page.Values.plainSize() + len(w.dictionary.plain))
	if w.plainBytes > 0 {
		buffered = int64(float64(buffered) * float64(w.storedBytes) / float64(w.plainBytes))
	}
	return w.chunk.compressed + buffered
}

// EndPage encodes the buffered entries. The caller is between two rows.
func (w *Writer) EndPage() (err error) {
	if w.page.Entries == 0 {
		return nil
	}
	w.body = w.body[:0]
	if err := errors.Join(w.appendLevels(w.page.Rep, w.t.MaxRep), w.appendLevels(w.page.Def, w.t.MaxDef)); err != nil {
		return err
	}
	encoding := format.Plain
	if w.index() {
		encoding = format.RLEDictionary
		runs := rle.Encoding{BitWidth: w.dictionary.indexBits()}
		if w.runs, err = runs.EncodeInt32(w.runs, w.indexes); err != nil {
			return err
		}
		w.body = append(append(w.body, byte(runs.BitWidth)), w.runs...)
	} else {
		w.body = appendPlain(w.body, w.t, w.page.Values)
	}
	page, err := w.seal(w.body, footer.PageHeader{Type: format.DataPage, Data: thrift.New(footer.DataPage{
		NumValues: int32(w.page.Entries), Encoding: encoding, DefEncoding: format.RLE, RepEncoding: format.RLE,
	})})
	if err != nil {
		return err
	}
	if w.bloom != nil {
		w.bloom.add(w.t.Width, w.page.Values)
	}
	var stats Stats
	stats.Add(w.t, w.page)
	w.chunk.addDataPage(w.t, page, encoding, w.pageRows, stats)
	w.plainBytes, w.storedBytes = w.plainBytes+int64(w.page.Values.plainSize()), w.storedBytes+int64(len(page))
	w.page.Reset()
	w.pageRows = 0
	return nil
}

func (w *Writer) appendLevels(levels []uint8, limit uint8) (err error) {
	if limit == 0 {
		return nil
	}
	runs := rle.Encoding{BitWidth: bits.Len8(limit)}
	w.runs, err = runs.EncodeLevels(w.runs, levels)
	w.body = append(binary.LittleEndian.AppendUint32(w.body, uint32(len(w.runs))), w.runs...)
	return err
}

// index tries the dictionary on the buffered page. A chunk's first page shows
// whether values repeat enough to be worth it.
func (w *Writer) index() bool {
	if w.dictionaryUseless || w.dictionaryFull || w.page.Values.Len(w.t.Width) == 0 {
		return false
	}
	first, limit := w.dictionary.count == 0, w.options.DictionaryBytes
	if first {
		limit = min(limit, w.page.Values.plainSize()/2)
	}
	var fits bool
	if w.indexes, fits = w.dictionary.encode(w.indexes[:0], w.t.Width, w.page.Values, limit); !fits {
		w.dictionaryFull = true
		w.dictionaryUseless = first && w.pageRows == w.options.PageRows
	}
	return fits
}

func appendPlain(dst []byte, t Type, values Values) []byte {
	switch {
	case t.Physical == format.Boolean:
		start := len(dst)
		dst = append(dst, make([]byte, (len(values.Data)+7)/8)...)
		for i, bit := range values.Data {
			dst[start+i/8] |= bit << (i % 8)
		}
	case t.Width > 0:
		dst = append(dst, values.Data...)
	default:
		for i := range values.Len(0) {
			value := values.At(0, i)
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...)
		}
	}
	return dst
}

// seal compresses a body, and returns it behind its header.
func (w *Writer) seal(body []byte, header footer.PageHeader) (page []byte, err error) {
	if w.compressed, err = w.effort.compress(w.compressed[:0], body, w.options.Codec, w.options.Thorough); err != nil {
		return nil, err
	}
	header.UncompressedSize, header.CompressedSize = int32(len(body)), int32(len(w.compressed))
	header.CRC = thrift.New(int32(crc32.ChecksumIEEE(w.compressed)))
	prefix, err := footer.Marshal(&header)
	w.chunk.uncompressed += int64(len(prefix) + len(body))
	w.chunk.compressed += int64(len(prefix) + len(w.compressed))
	return slices.Concat(prefix, w.compressed), err
}

// Finish returns the chunk, and starts the next. The chunk must not be empty.
func (w *Writer) Finish() (Chunk, error) {
	if err := w.EndPage(); err != nil {
		return Chunk{}, err
	}
	var dictionaryPage []byte
	var err error
	if w.dictionary.count > 0 {
		dictionaryPage, err = w.seal(w.dictionary.plain, footer.PageHeader{
			Type:       format.DictionaryPage,
			Dictionary: thrift.New(format.DictionaryPageHeader{NumValues: w.dictionary.count, Encoding: format.Plain}),
		})
		if err != nil {
			return Chunk{}, err
		}
	}
	chunk, err := w.chunk.finish(w.t, w.options.Codec.CompressionCodec(), dictionaryPage)
	if err == nil && w.bloom != nil {
		chunk.Bloom, err = w.bloom.finish()
	}
	chunk.Sum = w.digest.Finish()
	w.chunk, w.dictionary, w.dictionaryFull = chunkBuilder{}, dictionary{}, false
	return chunk, err
}
