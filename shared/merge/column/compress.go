package column

import "sinter/shared/merge/stride"

const (
	// retryAfter is how many pages follow a trial before the next, since a column's values may change.
	retryAfter = 64
	// leastTrialBytes keeps a page that is too small to tell from deciding.
	leastTrialBytes = 1 << 10
	mostTrialBytes  = 256 << 10
)

// method is a way to write a zstd frame. Each is slower than the one before.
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

// methodChooser compresses one kind of page of one column, by the method that did best in its last trial.
type methodChooser struct {
	method method
	// untried is how many pages are left until the next trial.
	untried int
}

// compressor holds the buffers that one page needs.
type compressor struct {
	stride     stride.Encoder
	out, spare []byte
}

// compress returns the page compressed, in a buffer of c's.
func (e *methodChooser) compress(c *compressor, page []byte, layout stride.Layout, options *Options) (_ []byte, err error) {
	m := fastSearch
	if options.Adaptive && len(page) >= leastTrialBytes {
		e.untried--
		if e.untried < 0 {
			e.untried = retryAfter
			e.method, err = c.try(page[:min(len(page), mostTrialBytes)], layout, options.Codec)
			if err != nil || len(page) <= mostTrialBytes {
				return c.out, err
			}
		}
		m = e.method
	}
	c.out, err = c.by(m, c.out, page, layout, options.Codec)
	return c.out, err
}

// try returns the best method, and leaves its result in out.
func (c *compressor) try(page []byte, layout stride.Layout, fast Codec) (best method, err error) {
	c.out, err = c.by(strided, c.out, page, layout, fast)
	if err != nil {
		return strided, err
	}
	for m := stridedHuffman; m <= thoroughSearch; m++ {
		if m == thoroughSearch && best != fastSearch {
			break // a longer search finds little where a short one lost
		}
		c.spare, err = c.by(m, c.spare, page, layout, fast)
		if err != nil {
			return best, err
		}
		saved := len(c.out) - len(c.spare)
		if saved > len(page)/100 && float64(saved) > float64(len(c.out))*leastSaving[m] {
			best = m
			c.out, c.spare = c.spare, c.out
		}
	}
	return best, nil
}

func (c *compressor) by(m method, buffer, page []byte, layout stride.Layout, fast Codec) ([]byte, error) {
	buffer = sized(buffer, len(page))[:0]
	switch m {
	case fastSearch:
		return fast.Encode(buffer, page)
	case thoroughSearch:
		return thoroughZstd.Encode(buffer, page)
	}
	return c.stride.Append(buffer, page, layout, m == stridedHuffman), nil
}
