package merge

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
)

// splicer moves a row group to the output whole. It copies the chunks that
// are already stored as the table wants them, and re-encodes any others.
type splicer struct {
	settings *settings
	columns  []*transcoder
	pages    column.Pages
	reader   column.Reader
	decoder  footer.Decoder
}

func newSplicer(s *settings, memory *readerMemory) *splicer {
	return &splicer{settings: s, columns: newTranscoders(s, spliceRows, memory)}
}

// copyable returns the input's chunk for output column i, or nil if that must be re-encoded.
func (s *splicer) copyable(p piece, i int) *footer.Chunk {
	if s.columns[i].leaf.t.UUID { // its footer, index and page headers have bounds in one writer's order
		return nil
	}
	return s.asWanted(p, i)
}

// asWanted returns the input's chunk for output column i, if it is stored as the table wants it.
func (s *splicer) asWanted(p piece, i int) *footer.Chunk {
	from := p.source.origins[i]
	if !from.storedAlike() {
		return nil
	}
	chunk := &p.group.Columns[from.node.leaf]
	lacksBloom := s.settings.options[i].Bloom != nil && chunk.Meta.BloomOffset == 0
	if chunk.Meta.Codec != s.settings.codec || lacksBloom {
		return nil
	}
	nulls := chunk.Meta.Statistics.V.NullCount
	mayHoldNulls := !nulls.Valid || nulls.V > 0
	if mayHoldNulls && isLineage(s.columns[i].leaf) {
		return nil // a null would inherit from the wrong file
	}
	return chunk
}

// worthwhile reports whether most of the row group's bytes are stored as the table wants them.
func (s *splicer) worthwhile(p piece) bool {
	var copied int64
	for i := range s.columns {
		if chunk := s.asWanted(p, i); chunk != nil {
			copied += chunk.Meta.CompressedSize
		}
	}
	return copied*2 > p.group.CompressedSize
}

func (s *splicer) splice(out *output, p piece) (err error) {
	defer BlamePanic(p.source.Path, &err)
	if err := holdIndexes(p); err != nil {
		return blame(p.source.Path, err)
	}
	for i := range s.columns {
		if err := s.spliceColumn(out, p, i); err != nil {
			return err
		}
	}
	return out.endGroup(p.rows)
}

func (s *splicer) spliceColumn(out *output, p piece, i int) error {
	c := s.columns[i]
	if chunk := s.copyable(p, i); chunk != nil {
		return p.blame(c.leaf, s.copyChunk(out, p, c.leaf, chunk))
	}
	if err := c.add(p); err != nil {
		return err
	}
	return out.addEncoded(p.rows, c.writer)
}

// holdIndexes fetches the row group's page indexes in one request.
func holdIndexes(p piece) error {
	from, to := p.view.size, int64(0)
	cover := func(offset int64, length int32) {
		if length > 0 {
			from, to = min(from, offset), max(to, offset+int64(length))
		}
	}
	for i := range p.group.Columns {
		c := &p.group.Columns[i]
		cover(c.ColumnIndexOffset, c.ColumnIndexLength)
		cover(c.OffsetIndexOffset, c.OffsetIndexLength)
	}
	if to <= from || to-from > windowBytes {
		return nil
	}
	return p.view.hold(from, to)
}

// copyChunk walks the pages as it copies them, which checks their sizes, counts and checksums.
func (s *splicer) copyChunk(out *output, p piece, leaf *node, in *footer.Chunk) error {
	chunk, err := s.describe(p, leaf, in)
	if err != nil {
		return err
	}
	chunk.Meta.CompressedSize, chunk.Meta.DataPageOffset = 0, 0
	out.beginCopy()
	s.pages.Reset(&in.Meta, p.view.fetchChunk(&in.Meta, windowBytes))
	for {
		page, err := s.pages.Next()
		if err != nil {
			return err
		}
		if page == nil {
			out.endCopy(chunk)
			return nil
		}
		if page.Header.Type == format.DictionaryPage {
			chunk.Meta.DataPageOffset = int64(len(page.Raw))
		}
		chunk.Meta.CompressedSize += int64(len(page.Raw))
		if err := out.write(page.Raw); err != nil {
			return err
		}
	}
}

// describe gathers a copied chunk's statistics, indexes and filter. What the
// input lacks stays out of the output's footer.
func (s *splicer) describe(p piece, leaf *node, in *footer.Chunk) (chunk column.Chunk, err error) {
	chunk.Meta = detach(in.Meta)
	switch {
	case !p.source.ordered(p.source.origins[leaf.leaf].node): // its bounds cannot be trusted
		chunk.Meta.Statistics.V = footer.Statistics{NullCount: in.Meta.Statistics.V.NullCount}
	case in.ColumnIndexLength > 0:
		raw, err := p.view.read(in.ColumnIndexOffset, int64(in.ColumnIndexLength))
		if err != nil {
			return chunk, err
		}
		chunk.ColumnIndex = bytes.Clone(raw)
	}
	if leaf.t.IsFloat() {
		if err := chunk.CoverZeros(leaf.t, &s.decoder); err != nil {
			return chunk, err
		}
	}
	chunk.Locations, err = s.locations(p, in)
	if err != nil {
		return chunk, err
	}
	chunk.Bloom, err = p.view.bloom(&s.decoder, &in.Meta)
	if err != nil {
		return chunk, err
	}
	chunk.Stats, err = s.stats(p, leaf, &chunk.Meta)
	return chunk, err
}

// detach copies what points into the input's buffer, so that the buffer can be freed.
func detach(meta footer.Column) footer.Column {
	statistics := &meta.Statistics.V
	statistics.Min.V, statistics.Max.V = strings.Clone(statistics.Min.V), strings.Clone(statistics.Max.V)
	meta.Path = nil
	return meta
}

func (s *splicer) locations(p piece, in *footer.Chunk) ([]format.PageLocation, error) {
	if in.OffsetIndexLength <= 0 {
		return nil, nil
	}
	raw, err := p.view.read(in.OffsetIndexOffset, int64(in.OffsetIndexLength))
	if err != nil {
		return nil, err
	}
	var index format.OffsetIndex
	if _, err := s.decoder.Decode(raw, &index); err != nil {
		return nil, fmt.Errorf("its offset index is unreadable: %w", err)
	}
	for i := range index.PageLocations {
		page := &index.PageLocations[i]
		page.Offset -= in.Meta.Start()
		if page.Offset < 0 || page.Offset+int64(page.CompressedPageSize) > in.Meta.CompressedSize {
			return nil, errors.New("its offset index points outside the column")
		}
	}
	return index.PageLocations, nil
}

// stats takes the figures for the manifest from the footer, and decodes the
// chunk only where the footer cannot give them.
func (s *splicer) stats(p piece, leaf *node, meta *footer.Column) (column.Stats, error) {
	if leaf.t.MaxRep > 0 || s.settings.metrics[leaf.leaf] == metricsNone {
		return column.Stats{}, nil
	}
	if stats, ok := column.FooterStats(leaf.t, meta); ok {
		return stats, nil
	}
	var stats column.Stats
	s.reader.Reset(leaf.t, meta, p.rows, p.view.fetchChunk(meta, windowBytes))
	err := s.reader.Read(p.rows, func(v column.Vector) error {
		stats.Add(leaf.t, v)
		return nil
	})
	return stats, err
}
