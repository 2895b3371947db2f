package column

import (
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/footer"
)

// Longer byte arrays are shortened in the page index and the footer.
const (
	indexBoundLength  = 64
	footerBoundLength = 1024
)

// Chunk is a column chunk and what describes it. Its offsets count from its first byte.
type Chunk struct {
	Pages [][]byte
	Meta  footer.Column
	Stats Stats
	// Locations is the offset index. ColumnIndex and Bloom are as stored. Any may be absent.
	Locations          []format.PageLocation
	ColumnIndex, Bloom []byte
	// Sum identifies the entries that a Writer was given.
	Sum Sum
	// CopiedPages is how many of an input's pages it has as they were.
	CopiedPages int
}

// chunkBuilder gathers the footer entry and page index of a chunk as its pages are encoded.
type chunkBuilder struct {
	pages []*sealedPage
	// compressed is the size of the first pages, of which there are tallied.
	compressed      int64
	tallied         int
	rows            int64
	stats           Stats
	copiedPages     int
	pagesByEncoding [format.RLEDictionary + 1]int32
	locations       []format.PageLocation
	index           format.ColumnIndex
}

func (b *chunkBuilder) addDataPage(t Type, page *sealedPage, encoding format.Encoding, rows int, stats Stats) {
	b.pages = append(b.pages, page)
	b.locations = append(b.locations, format.PageLocation{FirstRowIndex: b.rows})
	b.rows += int64(rows)
	b.pagesByEncoding[encoding]++
	b.stats.Merge(t, stats)

	low, high := parquetBounds(t, stats, indexBoundLength)
	b.index.NullPages = append(b.index.NullPages, !stats.Bounded)
	b.index.MinValues = append(b.index.MinValues, []byte(low))
	b.index.MaxValues = append(b.index.MaxValues, []byte(high))
	b.index.NullCounts = append(b.index.NullCounts, stats.Nulls)
}

// tally counts the pages that are new since its last call, and returns their size.
func (b *chunkBuilder) tally() (bytes int64) {
	for _, page := range b.pages[b.tallied:] {
		bytes += int64(len(page.data))
	}
	b.tallied = len(b.pages)
	b.compressed += bytes
	return bytes
}

// addPage puts a page at the end of the chunk.
func (c *Chunk) addPage(page *sealedPage) error {
	c.Pages = append(c.Pages, page.data)
	c.Meta.CompressedSize += int64(len(page.data))
	c.Meta.UncompressedSize += int64(page.size)
	return page.err
}

func (b *chunkBuilder) finish(t Type, codec format.CompressionCodec, dictionary sealedPage) (chunk Chunk, err error) {
	chunk = Chunk{Stats: b.stats, Locations: b.locations, CopiedPages: b.copiedPages, Meta: footer.Column{
		Type:           t.Physical,
		Codec:          codec,
		NumValues:      b.stats.Entries,
		Encodings:      []format.Encoding{format.Plain, format.RLE},
		DataPageOffset: int64(len(dictionary.data)),
	}}
	if b.pagesByEncoding[format.RLEDictionary] > 0 {
		if err := chunk.addPage(&dictionary); err != nil {
			return chunk, err
		}
		chunk.Meta.Encodings = append(chunk.Meta.Encodings, format.RLEDictionary)
		chunk.Meta.EncodingStats = []format.PageEncodingStats{{PageType: format.DictionaryPage, Encoding: format.Plain, Count: 1}}
	}
	for i, page := range b.pages {
		chunk.Locations[i].Offset = chunk.Meta.CompressedSize
		chunk.Locations[i].CompressedPageSize = int32(len(page.data))
		if err := chunk.addPage(page); err != nil {
			return chunk, err
		}
	}
	// Readers skip a chunk by its dictionary only if these show that no page fell back.
	for _, encoding := range []format.Encoding{format.RLEDictionary, format.Plain} {
		if count := b.pagesByEncoding[encoding]; count > 0 {
			pages := format.PageEncodingStats{PageType: format.DataPage, Encoding: encoding, Count: count}
			chunk.Meta.EncodingStats = append(chunk.Meta.EncodingStats, pages)
		}
	}
	statistics := footer.Statistics{NullCount: thrift.New(b.stats.Nulls)}
	// Engines rank NaN above every number, so bounds that ignore it would make filters drop rows.
	if b.stats.NaNs == 0 && b.stats.inOneOrder(t) {
		if b.stats.Bounded {
			low, high := parquetBounds(t, b.stats, footerBoundLength)
			statistics.Min, statistics.MinExact = thrift.New(low), thrift.New(low == b.stats.Min)
			statistics.Max, statistics.MaxExact = thrift.New(high), thrift.New(high == b.stats.Max)
		}
		chunk.ColumnIndex, err = footer.Marshal(&b.index)
	}
	chunk.Meta.Statistics = thrift.New(statistics)
	return chunk, err
}

// parquetBounds follows Parquet's rules: a zero bound covers both zeros.
func parquetBounds(t Type, s Stats, length int) (low, high string) {
	low, high = s.Min, s.Max
	switch {
	case !s.Bounded:
	case t.IsFloat():
		low, high = coverZeros(t, low, high)
	case t.Width == 0:
		low = ShortenLower(low, t.Text, length)
		if short, ok := ShortenUpper(high, t.Text, length); ok {
			high = short
		}
	}
	return low, high
}

// FooterStats returns what a chunk's footer entry proves about its entries.
// It fails where that is incomplete or doubtful; for floats it always is,
// because the footer does not count NaN, and for UUIDs, whose order depends on the writer.
func FooterStats(t Type, meta *footer.Column) (Stats, bool) {
	recorded := meta.Statistics.V
	s := Stats{Entries: meta.NumValues, Nulls: recorded.NullCount.V}
	if !recorded.NullCount.Valid || s.Nulls < 0 || s.Nulls > s.Entries {
		return s, false
	}
	if s.Nulls == s.Entries {
		return s, true
	}
	s.Min = strings.Clone(recorded.Min.V)
	s.Max = strings.Clone(recorded.Max.V)
	s.Bounded = true
	if t.IsFloat() || t.UUID || !recorded.Min.Valid || !recorded.Max.Valid {
		return s, false
	}
	sizesFit := t.Width == 0 || len(s.Min) == t.Width && len(s.Max) == t.Width
	return s, sizesFit && t.Compare([]byte(s.Min), []byte(s.Max)) <= 0
}
