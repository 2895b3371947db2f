package column

import (
	"hash/crc32"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"sinter/shared/buffers"
	"sinter/shared/merge/footer"
	"sinter/shared/merge/stride"
)

// A smaller page is compressed before another core could wake.
const leastSharedBytes = 64 << 10

// Helpers compress a Writer's pages on other cores, so that one large column does not leave those idle.
type Helpers interface {
	// Do runs chore now or later, but before the next call of the Writer's Size or Finish.
	Do(chore func())
}

// sealedPage is a compressed page behind its header. Helpers may have yet to fill it in.
type sealedPage struct {
	data []byte
	// size is that of the header and the body before compression.
	size int
	err  error
}

// seal compresses the body that s holds.
func (p *sealedPage) seal(s *workspace, chooser *methodChooser, layout stride.Layout, header footer.PageHeader, options *Options) {
	var compressed []byte
	compressed, p.err = chooser.compress(&s.compressor, s.body, layout, options)
	if p.err == nil {
		p.frame(header, compressed, len(s.body))
	}
}

// frame puts a header before a compressed body, which was of this size.
func (p *sealedPage) frame(header footer.PageHeader, compressed []byte, size int) {
	header.UncompressedSize, header.CompressedSize = int32(size), int32(len(compressed))
	header.CRC = thrift.New(int32(crc32.ChecksumIEEE(compressed)))
	var prefix []byte
	prefix, p.err = footer.Marshal(&header)
	p.size = len(prefix) + size
	p.data = buffers.Get(len(prefix) + len(compressed))
	copy(p.data, prefix)
	copy(p.data[len(prefix):], compressed)
}

// sealPlain is seal for a page of plain values, and gives s up. The bytes do not depend on who compresses them.
func (w *Writer) sealPlain(p *sealedPage, s *workspace, layout stride.Layout, header footer.PageHeader) error {
	size := len(s.body)
	isSample := w.sampleIsDue() && w.pageBytes > 0 && w.isLarge(w.page.Entries, size)
	w.sinceSample++
	// Several huge values must not wait in memory at once.
	shareable := w.Helpers != nil && size >= leastSharedBytes && size <= 2*w.options.PageBytes
	if shareable && !isSample && w.plainMethod.skipTrial(&w.options) {
		chooser := methodChooser{method: w.plainMethod.method, untried: 1}
		w.Helpers.Do(func() {
			p.seal(s, &chooser, layout, header, &w.options)
			workspaces.Put(s)
		})
		return nil
	}
	defer workspaces.Put(s)
	p.seal(s, &w.plainMethod, layout, header, &w.options)
	if isSample {
		w.sampleRatio = float64(len(p.data)) / float64(p.size)
		w.sinceSample = 0
	}
	return p.err
}

// skipTrial counts a page that a copy of the chooser will compress, unless a trial is due.
func (e *methodChooser) skipTrial(options *Options) bool {
	if options.Adaptive && e.untried <= 0 {
		return false
	}
	e.untried--
	return true
}
