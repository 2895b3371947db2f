package column

import (
	"hash/crc32"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"sinter/shared/buffers"
	"sinter/shared/merge/footer"
	"sinter/shared/merge/stride"
)

const (
	// A smaller page is compressed before another core could wake.
	leastSharedBytes = 64 << 10
	// One plain page in ownEvery is never given to helpers, so that its size is known at once.
	ownEvery = 16
)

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
func (w *Writer) sealPlain(p *sealedPage, s *workspace, layout stride.Layout, header footer.PageHeader) {
	own := w.plainPages%ownEvery == 0
	w.plainPages++
	trialIsDue := w.options.Adaptive && w.plainMethod.untried <= 0
	if own || trialIsDue || w.Helpers == nil || len(s.body) < leastSharedBytes {
		p.seal(s, &w.plainMethod, layout, header, &w.options)
		if own {
			w.copying.ownRatio = float64(len(p.data)) / float64(p.size)
		}
		workspaces.Put(s)
		return
	}
	chooser := w.plainMethod
	w.plainMethod.untried--
	w.Helpers.Do(func() {
		p.seal(s, &chooser, layout, header, &w.options)
		workspaces.Put(s)
	})
}
