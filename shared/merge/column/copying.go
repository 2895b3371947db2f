package column

import (
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/buffers"
)

const (
	// A page under a sixteenth of the table's page size would slow readers down.
	leastCopiedShare = 16
	// copyTolerance is how much larger a copied page may be than the Writer would have made it.
	copyTolerance = 1.02
	// After so many plain pages, the Writer compresses one itself to see how large it would make them.
	sampleEvery = 32
)

// storedPage is a version 1 page of plain values, as an input has it. The zero value is none.
type storedPage struct {
	serial  uint64
	codec   format.CompressionCodec
	entries int
	// size is that of body once it is decompressed. body is nil if some of the entries are being left out.
	size int
	body []byte
}

// pageCopy is the input's page that a Writer has come to. With a body, the open page started where that one does.
// If the two also end together, the body is stored as it is. Statistics and verification go by its values all the same.
type pageCopy storedPage

func (c *pageCopy) release() {
	buffers.Put(c.body)
	c.body = nil
}

// follow ends the open page where an input's page starts or ends, if that one is worth copying.
func (w *Writer) follow(next storedPage) error {
	if next.serial == w.copying.serial {
		return nil
	}
	w.copying.serial = next.serial
	worthwhile := w.worthCopying(next)
	if !worthwhile && w.copying.body == nil {
		return nil
	}
	if err := w.EndPage(); err != nil {
		return err
	}
	w.copying.release()
	if worthwhile {
		// The reader's buffer may be gone before the page ends.
		next.body = append(buffers.Get(len(next.body))[:0], next.body...)
		w.copying = pageCopy(next)
	}
	return nil
}

func (w *Writer) worthCopying(p storedPage) bool {
	if p.body == nil || w.usesDictionary() || p.codec != w.options.Codec.CompressionCodec() {
		return false
	}
	// Writers look at a page's size only now and then.
	withinLimits := p.entries <= w.options.PageRows && p.size <= w.options.PageBytes+w.options.PageBytes/4
	fitsMemory := w.options.PageMemory == 0 || p.size+len(p.body) <= w.options.PageMemory
	asSmallAsOurs := !w.sampleIsDue() && float64(len(p.body)) <= float64(p.size)*w.sampleRatio*copyTolerance
	return withinLimits && fitsMemory && w.isLarge(p.entries, p.size) && asSmallAsOurs
}

func (w *Writer) isLarge(entries, size int) bool {
	return size >= w.options.PageBytes/leastCopiedShare || entries == w.options.PageRows
}

func (w *Writer) sampleIsDue() bool { return w.sampleRatio == 0 || w.sinceSample >= sampleEvery }
