package column

import (
	"errors"
	"fmt"
	"hash/crc32"

	"sinter/shared/limits"
	"sinter/shared/merge/footer"
)

const maxHeaderBytes = 16 << 20

// Fetch returns at least need and at most limit bytes of a file, from offset. They are valid until the next call.
type Fetch func(offset, need, limit int64) ([]byte, error)

// Page is a page as stored.
type Page struct {
	Header footer.PageHeader
	// Raw is the header and the body; Body is the compressed part.
	Raw, Body []byte
}

// Pages walks the pages of a column chunk without decompressing them.
type Pages struct {
	fetch       Fetch
	offset, end int64
	entriesLeft int64
	window      []byte // the bytes at offset
	decoder     footer.Decoder
	page        Page
}

// Reset starts on a chunk.
func (p *Pages) Reset(meta *footer.Column, fetch Fetch) {
	p.fetch = fetch
	p.window = nil
	p.entriesLeft = meta.NumValues
	p.offset, p.end = meta.Start(), meta.Start()+meta.CompressedSize
}

// Next returns the next page, valid until the next call, or nil after the last.
func (p *Pages) Next() (*Page, error) {
	if p.entriesLeft == 0 {
		p.window, p.page = nil, Page{}
		return nil, nil
	}
	headerSize, err := p.readHeader()
	if err != nil {
		return nil, err
	}
	h := &p.page.Header
	size := int64(headerSize) + int64(h.CompressedSize)
	entries := int64(h.Entries())
	negative := h.CompressedSize < 0 || h.UncompressedSize < 0 || entries < 0
	if negative || size > p.end-p.offset || entries > p.entriesLeft {
		return nil, fmt.Errorf("the page at byte %d has impossible sizes", p.offset)
	}
	if err := limits.Check(limits.Page, size); err != nil {
		return nil, err
	}
	if err := p.fill(size); err != nil {
		return nil, err
	}
	p.page.Raw, p.page.Body = p.window[:size], p.window[headerSize:size]
	if h.CRC.Valid && uint32(h.CRC.V) != crc32.ChecksumIEEE(p.page.Body) {
		return nil, fmt.Errorf("the page at byte %d fails its checksum", p.offset)
	}
	p.window = p.window[size:]
	p.offset += size
	p.entriesLeft -= entries
	return &p.page, nil
}

// readHeader widens the window until the header, whose size is not stored, fits.
func (p *Pages) readHeader() (int, error) {
	left := p.end - p.offset
	if left <= 0 {
		return 0, errors.New("it has fewer values than the footer says")
	}
	for need := int64(64); ; need = 2 * int64(len(p.window)) {
		if err := p.fill(min(need, left)); err != nil {
			return 0, err
		}
		n, err := p.decoder.DecodeHeader(p.window, &p.page.Header)
		if err == nil {
			return n, nil
		}
		if int64(len(p.window)) >= min(left, maxHeaderBytes) {
			return 0, fmt.Errorf("the page header at byte %d is unreadable: %w", p.offset, err)
		}
	}
}

func (p *Pages) fill(need int64) error {
	if int64(len(p.window)) >= need {
		return nil
	}
	// Fetching from the page's start rereads part of one page, and spares a copy of the window.
	window, err := p.fetch(p.offset, need, p.end-p.offset)
	p.window = window
	return err
}
