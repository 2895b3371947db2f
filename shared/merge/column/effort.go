package column

import (
	"sinter/shared/merge/stride"
)

const (
	// retryAfter is how many pages follow a trial before the next, since a column's values may change.
	retryAfter = 64
	// leastTrialBytes keeps a page that is too small to tell from deciding.
	leastTrialBytes = 1 << 10
)

// method is a way to write a zstd frame. Each takes about twice as long as the one before.
type method int

const (
	strided method = iota
	stridedHuffman
	fastSearch
	thoroughSearch
)

// leastSaving is the share of the stored bytes that a method has to save to be worth its time.
// That time follows the size of the page, of which it also has to save a hundredth.
var leastSaving = [...]float64{stridedHuffman: 0.06, fastSearch: 0.04, thoroughSearch: 0.25}

// effort compresses one kind of page of one column, by the method that did best in its last trial.
type effort struct {
	method  method
	untried int
}

// compressor holds the buffers that one page needs.
type compressor struct {
	stride     stride.Encoder
	out, spare []byte
}

// compress returns the page compressed, in a buffer of c's.
func (e *effort) compress(c *compressor, page []byte, layout stride.Layout, options *Options) (_ []byte, err error) {
	by := func(m method, dst []byte) ([]byte, error) {
		switch m {
		case fastSearch:
			return options.Codec.Encode(dst[:0], page)
		case thoroughSearch:
			return thoroughZstd.Encode(dst[:0], page)
		}
		return c.stride.Append(dst[:0], page, layout, m == stridedHuffman), nil
	}
	if !options.Adaptive || len(page) < leastTrialBytes {
		c.out, err = by(fastSearch, c.out)
		return c.out, err
	}
	if e.untried--; e.untried < 0 {
		e.method = strided
	}
	c.out, err = by(e.method, c.out)
	if e.untried >= 0 {
		return c.out, err
	}
	e.untried = retryAfter
	// A longer search finds little where a short one lost.
	for m := stridedHuffman; err == nil && (m < thoroughSearch || m == thoroughSearch && e.method == fastSearch); m++ {
		c.spare, err = by(m, c.spare)
		if saved := len(c.out) - len(c.spare); saved > len(page)/100 && float64(saved) > float64(len(c.out))*leastSaving[m] {
			e.method, c.out, c.spare = m, c.spare, c.out
		}
	}
	return c.out, err
}
