package column

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/limits"
	"sinter/shared/merge/footer"
	"sinter/shared/merge/internal/kernel"
)

const (
	// decodeSlack past the end of a buffer lets decompressors use their fast loops.
	decodeSlack = kernel.Slack

	// legacyDictionary is PLAIN_DICTIONARY, which Spark and DuckDB still write.
	legacyDictionary format.Encoding = 2
)

var errLevels = errors.New("a page's levels are cut short")

// Reader decodes column chunks, one after another, reusing its buffers.
type Reader struct {
	// VectorBytes is about the most bytes of values in one Vector; 0 means a default.
	VectorBytes int
	// OfferPages lets a Writer that gets the Codes copy whole pages, in place of compressing their values again.
	OfferPages bool

	t        Type
	codec    format.CompressionCodec
	pages    Pages
	rowsLeft int64
	started  bool
	// spool, unless it is nil, has the rest of the chunk.
	spool Spool

	// page is the unread part of the current page. When that is dictionary
	// encoded, its values are indexes, four bytes each.
	page    Vector
	indexed bool
	stored  storedPage

	dictionary Values
	// serial is 0 unless the dictionary is small enough for its values to repeat.
	serial         uint64
	entries        int64
	codes          Codes
	longestValue   int
	dictionaryPage []byte
	dictionaries   valueDecoder

	plain    []byte
	def, rep []uint8
	indexes  []int32
	gathered Values
	decoder  valueDecoder
}

// Reset starts on a chunk of a row group with this many rows.
func (r *Reader) Reset(t Type, meta *footer.Column, rows int64, fetch Fetch) {
	r.t = t
	r.codec = meta.Codec
	r.rowsLeft = rows
	r.started = false
	r.spool = nil
	r.page = Vector{}
	r.dictionary = Values{}
	r.longestValue = 0
	r.serial = 0
	r.entries = meta.NumValues
	r.pages.Reset(meta, fetch)
}

// Read passes the next rows to emit. Each Vector is valid only during its call.
func (r *Reader) Read(rows int64, emit func(Vector) error) error {
	_, err := r.ReadSome(rows, math.MaxInt, emit)
	return err
}

// ReadSome is like Read, but stops at the end of the row in which the entries pass a size. It returns how many rows it read.
func (r *Reader) ReadSome(rows int64, bytes int, emit func(Vector) error) (read int64, _ error) {
	for {
		more, err := r.fillPage()
		if err != nil {
			return 0, err
		}
		if !more {
			break
		}
		v := r.take(int(min(rows-read, vectorEntries)))
		if v.Entries == 0 {
			break
		}
		read += int64(v.rows())
		bytes -= len(v.Values.bytes()) + len(v.Rep)
		if bytes < 0 {
			rows = read
		}
		if err := emit(v); err != nil {
			return 0, err
		}
	}
	r.rowsLeft -= read
	leftOver := r.rowsLeft == 0 && r.page.Entries > 0
	if read < rows || leftOver {
		return 0, errors.New("it holds another number of rows than its row group")
	}
	return read, nil
}

// Codes describe the Vector that Read is passing on.
func (r *Reader) Codes() Codes { return r.codes }

// Finished reports whether every row of the chunk has been read.
func (r *Reader) Finished() bool { return r.rowsLeft == 0 }

// Capacity is the bytes of r's buffers.
func (r *Reader) Capacity() int {
	pages := cap(r.dictionaryPage) + cap(r.plain) + cap(r.def) + cap(r.rep) + 4*cap(r.indexes)
	return pages + r.gathered.capacity() + r.dictionaries.capacity() + r.decoder.capacity()
}

// fillPage moves to a page that has unread entries, and reports whether there is one.
func (r *Reader) fillPage() (more bool, err error) {
	more = true
	for r.page.Entries == 0 && more && err == nil {
		if r.spool != nil {
			more, err = r.nextFrame()
		} else {
			more, err = r.nextPage()
		}
	}
	return more, err
}

func (r *Reader) nextPage() (more bool, err error) {
	defer func() {
		// parquet-go's decoders index out of range on some corrupt input.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a page does not decode: %v", cause)
		}
	}()
	r.stored = storedPage{}
	page, err := r.pages.Next()
	if page == nil {
		return false, err
	}
	switch page.Header.Type {
	case format.DictionaryPage:
		err = r.readDictionary(page)
	case format.DataPage:
		err = r.readData(page)
	case format.DataPageV2:
		err = r.readDataV2(page)
	}
	return true, err
}

func inflate(buffer *[]byte, codec format.CompressionCodec, body []byte, size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	if err := limits.CheckPage(int64(len(body)), int64(size)); err != nil {
		return nil, err
	}
	*buffer = sized(*buffer, size+decodeSlack)[:size]
	return *buffer, decompress(codec, *buffer, body)
}

func (r *Reader) readDictionary(page *Page) error {
	n := int(page.Header.Dictionary.V.NumValues)
	if n < 0 {
		return errValueCount
	}
	if err := limits.Check(limits.PageValues, n); err != nil {
		return err
	}
	data, err := inflate(&r.dictionaryPage, r.codec, page.Body, int(page.Header.UncompressedSize))
	if err != nil {
		return err
	}
	r.dictionary, err = r.dictionaries.decode(r.t, format.Plain, data, n)
	if err != nil {
		return err
	}
	r.serial = 0
	if 2*int64(n) <= r.entries && n <= mostRemapped {
		r.serial = serials.Add(1)
	}
	var longest, start uint32
	for _, end := range r.dictionary.Offsets {
		longest = max(longest, end-start)
		start = end
	}
	r.longestValue = max(int(longest), r.t.Width)
	return nil
}

func (r *Reader) readData(page *Page) error {
	h := page.Header.Data.V
	data, err := inflate(&r.plain, r.codec, page.Body, int(page.Header.UncompressedSize))
	if err != nil {
		return err
	}
	rep, data, err := cutLevels(data, r.t.MaxRep, h.RepEncoding)
	if err != nil {
		return err
	}
	def, data, err := cutLevels(data, r.t.MaxDef, h.DefEncoding)
	if err != nil {
		return err
	}
	// A page of a repeated column may end inside a row, which ours must not.
	if h.Encoding == format.Plain && r.t.MaxRep == 0 && r.OfferPages {
		r.stored = storedPage{
			serial: serials.Add(1), codec: r.codec, entries: int(h.NumValues), size: int(page.Header.UncompressedSize), body: page.Body,
		}
	}
	return r.decodePage(int(h.NumValues), rep, def, h.Encoding, data)
}

func cutLevels(data []byte, limit uint8, encoding format.Encoding) (levels, rest []byte, err error) {
	switch {
	case limit == 0:
		return nil, data, nil
	case encoding != format.RLE:
		return nil, nil, fmt.Errorf("the %v encoding of levels is %w", encoding, ErrUnsupported)
	case len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4:
		return nil, nil, errLevels
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

func (r *Reader) readDataV2(page *Page) error {
	h := page.Header.DataV2.V
	levels := int(h.RepLength) + int(h.DefLength)
	if h.RepLength < 0 || h.DefLength < 0 || levels > len(page.Body) || levels > int(page.Header.UncompressedSize) {
		return errLevels
	}
	codec := r.codec
	if h.Compressed.Valid && !h.Compressed.V {
		codec = format.Uncompressed
	}
	data, err := inflate(&r.plain, codec, page.Body[levels:], int(page.Header.UncompressedSize)-levels)
	if err != nil {
		return err
	}
	return r.decodePage(int(h.NumValues), page.Body[:h.RepLength], page.Body[h.RepLength:levels], h.Encoding, data)
}

func (r *Reader) decodePage(entries int, rep, def []byte, encoding format.Encoding, data []byte) (err error) {
	if err := limits.Check(limits.PageValues, entries); err != nil {
		return err
	}
	if entries == 0 {
		return nil
	}
	page := Vector{Entries: entries}
	if r.t.MaxRep > 0 {
		r.rep = sized(r.rep, entries)
		if err := r.decoder.hybrid.decodeLevels(r.rep, rep, r.t.MaxRep); err != nil {
			return err
		}
		page.Rep = r.rep
		if !r.started && r.rep[0] != 0 {
			return errors.New("it starts in the middle of a row")
		}
	}
	if r.t.MaxDef > 0 {
		r.def = sized(r.def, entries)
		if err := r.decoder.hybrid.decodeLevels(r.def, def, r.t.MaxDef); err != nil {
			return err
		}
		page.Def = r.def
	}
	r.indexed = encoding == format.RLEDictionary || encoding == legacyDictionary
	if r.indexed {
		page.Values, err = r.decodeIndexes(data, page.defined(r.t))
	} else {
		page.Values, err = r.decoder.decode(r.t, encoding, data, page.defined(r.t))
	}
	r.page = page
	r.started = true
	return err
}

func (r *Reader) decodeIndexes(data []byte, n int) (Values, error) {
	if n == 0 {
		return Values{}, nil
	}
	if len(data) == 0 {
		return Values{}, errValueCount
	}
	r.indexes = sized(r.indexes, n)
	if err := r.decoder.hybrid.decode(r.indexes, data[1:], uint(data[0])); err != nil {
		return Values{}, err
	}
	if low, high := kernel.Bounds32(r.indexes, false); low < 0 || int(high) >= r.dictionary.Len(r.t.Width) {
		return Values{}, errors.New("a page points past the end of its dictionary")
	}
	return Values{Data: unsafecast.Slice[byte](r.indexes)}, nil
}
