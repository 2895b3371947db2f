package column

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/footer"
	"sinter/shared/merge/internal/kernel"
	"sinter/shared/merge/stride"
)

// Options shape the chunks of one column.
type Options struct {
	Codec Codec
	// Adaptive, with zstd at its fastest, lets trials pick a faster or a more thorough way to write that format.
	Adaptive            bool
	PageBytes, PageRows int
	// PageMemory, unless it is 0, bounds an input's page that is being copied, together with its values.
	PageMemory int
	// DictionaryBytes bounds a dictionary's page, and DictionaryMemory that with its hash table.
	DictionaryBytes, DictionaryMemory int
	// ChunkRows is about how many rows a chunk will have, or 0 if that is unknown.
	ChunkRows int64
	// Bloom is nil for no filter.
	Bloom *Bloom
}

// Writer encodes column chunks in memory. It writes only version 1 pages, in
// PLAIN or dictionary encoding, which every engine reads on its fastest path.
type Writer struct {
	// Helpers may be nil, and may change between calls.
	Helpers Helpers

	t       Type
	options Options

	// page is the open page. While it goes by the dictionary, it has indexes in place of values.
	page    Vector
	indexes []int32
	// pageBytes is the size of its values in the PLAIN encoding.
	pageRows, pageBytes int
	copying             pageCopy
	// sampleRatio is what compression left of a plain page, sinceSample pages ago. It is 0 at first.
	sampleRatio float64
	sinceSample int

	chunk  chunkBuilder
	digest Digest
	// Indexes, plain values and dictionaries compress in different ways.
	indexMethod, plainMethod, dictionaryMethod methodChooser
	bloom                                      *bloomBuilder

	dictionary dictionary
	remap      remap
	// dictionaryFull lasts for the chunk. dictionaryUseless lasts for the column.
	dictionaryFull, dictionaryUseless bool

	// plainBytes became storedBytes: the ratio for what is still buffered.
	plainBytes, storedBytes int64
}

// workspace is what encoding one page needs. Columns share a few, which then stay in cache.
type workspace struct {
	body, runs []byte
	compressor compressor
	// chosen, found and values are some indexes or positions, what they lead to, and the values there.
	chosen, found []int32
	values        Values
	seen          []bool
	lookup        lookup
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// NewWriter returns a writer with an empty chunk.
func NewWriter(t Type, options Options) *Writer {
	w := &Writer{t: t, options: options, dictionaryUseless: t.Physical == format.Boolean}
	w.dictionary = dictionary{width: t.Width, mostBytes: options.DictionaryBytes, mostMemory: options.DictionaryMemory}
	if options.Bloom != nil {
		w.bloom = &bloomBuilder{Bloom: *options.Bloom}
	}
	return w
}

// Write appends entries. Pages end only where a row does.
func (w *Writer) Write(v Vector) error { return w.WriteCoded(v, Codes{}) }

// WriteCoded is Write, and is faster if there are codes. Unless they offer pages, it writes the same bytes.
func (w *Writer) WriteCoded(v Vector, codes Codes) error {
	w.digest.Add(v)
	if err := w.follow(codes.page); err != nil {
		return err
	}
	if w.copying.body != nil {
		w.add(v, Codes{})
		return nil
	}
	if 4*codes.size > w.options.DictionaryMemory { // the remap would be larger than the dictionary
		codes = Codes{}
	}
	bytesPerRow := v.Values.plainSize()/max(v.rows(), 1) + 1
	for {
		bytesLeft := w.options.PageBytes - w.pageBytes
		room := min(w.options.PageRows-w.pageRows, bytesLeft/bytesPerRow)
		if w.pageRows == 0 {
			room = max(room, 1)
		}
		var head Vector
		var headCodes Codes
		head, v = v.CutRows(w.t, max(room, 0))
		headCodes, codes = codes.cut(head.Values.Len(w.t.Width))
		w.add(head, headCodes)
		if v.Entries == 0 {
			return nil
		}
		if err := w.EndPage(); err != nil {
			return err
		}
	}
}

// add appends entries to the open page.
func (w *Writer) add(v Vector, codes Codes) {
	w.pageRows += v.rows()
	w.pageBytes += v.Values.plainSize()
	if w.usesDictionary() && w.index(v.Values, codes) {
		v.Values = Values{}
	}
	w.page.Append(v)
}

// Size estimates the stored size of the chunk. It is closest right after EndPage.
func (w *Writer) Size() int64 {
	w.storedBytes += w.chunk.tally()
	buffered := int64(w.pageBytes + w.dictionary.settledBytes)
	if w.plainBytes > 0 {
		buffered = int64(float64(buffered) * float64(w.storedBytes) / float64(w.plainBytes))
	}
	return w.chunk.compressed + buffered
}

// EndPage encodes the buffered entries. The caller is between two rows.
func (w *Writer) EndPage() error {
	if w.page.Entries == 0 {
		return nil
	}
	w.judgeDictionary()
	encoding := format.Plain
	if len(w.indexes) > 0 {
		encoding = format.RLEDictionary
	}
	stats := w.summarisePage()
	page := new(sealedPage)
	if err := w.encodePage(page, encoding); err != nil {
		return err
	}
	w.chunk.addDataPage(w.t, page, encoding, w.pageRows, stats)
	w.plainBytes += int64(w.pageBytes)
	w.startPage()
	return nil
}

// summarisePage returns the open page's statistics, and adds its values to the bloom filter.
func (w *Writer) summarisePage() (stats Stats) {
	values := w.page.Values
	defined := values.Len(w.t.Width)
	if len(w.indexes) > 0 {
		s := workspaces.Get().(*workspace)
		defer workspaces.Put(s)
		values = w.indexedValues(s)
		defined = len(w.indexes)
	}
	if w.bloom != nil {
		w.bloom.add(w.t.Width, values)
	}
	stats.add(w.t, w.page.Entries, defined, values)
	return stats
}

func (w *Writer) startPage() {
	w.page.Reset()
	w.indexes = w.indexes[:0]
	// In a wide table, each column in turn may have a huge value or a huge list.
	usual := 4 * max(w.options.PageBytes, w.pageRows)
	if max(cap(w.page.Values.Data), cap(w.page.Rep), 4*cap(w.indexes)) > usual {
		w.page = Vector{}
		w.indexes = nil
	}
	w.pageRows, w.pageBytes = 0, 0
	w.dictionary.settle()
	w.copying.release()
}

// encodePage turns the open page into page.
func (w *Writer) encodePage(page *sealedPage, encoding format.Encoding) (err error) {
	header := footer.PageHeader{Type: format.DataPage, Data: thrift.New(footer.DataPage{
		NumValues: int32(w.page.Entries), Encoding: encoding, DefEncoding: format.RLE, RepEncoding: format.RLE,
	})}
	// The open page has only entries of the input's, so the count shows that none was left out. That keeps deleted rows out.
	if w.copying.body != nil && w.copying.entries == w.page.Entries {
		w.chunk.copiedPages++
		w.sinceSample++
		page.frame(header, w.copying.body, w.copying.size)
		return page.err
	}
	s := workspaces.Get().(*workspace)
	s.body = s.body[:0]
	if err := errors.Join(s.appendLevels(w.page.Rep, w.t.MaxRep), s.appendLevels(w.page.Def, w.t.MaxDef)); err != nil {
		return err
	}
	if encoding == format.Plain {
		layout := stride.Layout{Start: len(s.body)}
		s.body = appendPlain(s.body, w.t, w.page.Values)
		layout.Width = evenWidth(len(s.body)-layout.Start, w.page.Values.Len(w.t.Width))
		return w.sealPlain(page, s, layout, header)
	}
	defer workspaces.Put(s)
	runs := rle.Encoding{BitWidth: w.dictionary.indexBits()}
	s.runs, err = runs.EncodeInt32(s.runs, w.indexes)
	if err != nil {
		return err
	}
	s.body = append(append(s.body, byte(runs.BitWidth)), s.runs...)
	page.seal(s, &w.indexMethod, stride.Layout{}, header, &w.options)
	return page.err
}

func (s *workspace) appendLevels(levels []uint8, limit uint8) (err error) {
	if limit == 0 {
		return nil
	}
	runs := rle.Encoding{BitWidth: bits.Len8(limit)}
	s.runs, err = runs.EncodeLevels(s.runs, levels)
	s.body = append(binary.LittleEndian.AppendUint32(s.body, uint32(len(s.runs))), s.runs...)
	return err
}

// evenWidth returns the width that values of this total would share, or 0.
func evenWidth(bytes, values int) int {
	if values == 0 || bytes%values != 0 {
		return 0
	}
	return bytes / values
}

func appendPlain(dst []byte, t Type, values Values) []byte {
	switch {
	case t.Physical == format.Boolean:
		return appendBits(dst, values.Data)
	case t.Width > 0:
		return append(dst, values.Data...)
	}
	return kernel.AppendPlain(dst, values.Data, values.Offsets)
}

// Finish returns the chunk, and starts the next. The chunk must not be empty.
func (w *Writer) Finish() (Chunk, error) {
	w.Helpers = nil // the last page is needed at once
	if err := w.EndPage(); err != nil {
		return Chunk{}, err
	}
	w.storedBytes += w.chunk.tally()
	chunk, err := w.chunk.finish(w.t, w.options.Codec.CompressionCodec(), w.dictionaryPage())
	if err != nil {
		return Chunk{}, err
	}
	if w.bloom != nil {
		chunk.Bloom, err = w.bloom.finish()
		if err != nil {
			return Chunk{}, err
		}
	}
	chunk.Sum = w.digest.Finish()
	w.chunk = chunkBuilder{}
	w.dictionaryFull = false
	w.dictionary.reset()
	w.remap.endChunk()
	return chunk, nil
}

// dictionaryPage is empty if no page used the dictionary.
func (w *Writer) dictionaryPage() (page sealedPage) {
	if w.dictionary.count == 0 {
		return page
	}
	s := workspaces.Get().(*workspace)
	defer workspaces.Put(s)
	s.body = appendPlain(s.body[:0], w.t, w.dictionary.values)
	layout := stride.Layout{Width: evenWidth(len(s.body), int(w.dictionary.count))}
	header := footer.PageHeader{
		Type:       format.DictionaryPage,
		Dictionary: thrift.New(format.DictionaryPageHeader{NumValues: w.dictionary.count, Encoding: format.Plain}),
	}
	page.seal(s, &w.dictionaryMethod, layout, header, &w.options)
	return page
}
