package column

import (
	"sinter/shared/merge/internal/zstdsearch"
	"sinter/shared/merge/stride"
)

const (
	// retryAfter is how many pages follow a trial before the next, since a column's values may change.
	retryAfter = 64
	// leastTrialBytes keeps a page that is too small to tell from deciding.
	leastTrialBytes = 1 << 10
	mostTrialBytes  = 256 << 10
	// previewBytes show whether the slowest method is worth a trial, which it seldom wins.
	previewBytes = 32 << 10
)

// method is a way to write a zstd frame. Each is slower than the one before.
type method int

const (
	strided method = iota
	stridedHuffman
	// longMatches and shortMatches are zstdsearch's. The two that follow are the library's levels 1 and 3.
	longMatches
	shortMatches
	fastSearch
	thoroughSearch
)

// trial is what the methods that were tried so far made of a page.
type trial struct {
	pageBytes int
	best      method
	// bestBytes is the best method's result, and leastBytes the lesser of that and stridedHuffman's.
	bestBytes, leastBytes int
}

// prefers says whether a slower method saves enough to be worth its time.
func (t trial) prefers(m method, stored int) bool {
	share := float64(t.bestBytes-stored) / float64(t.bestBytes)
	// The time follows the size of the page. A search gets no credit for what Huffman codes alone would save.
	noticeable := t.leastBytes-stored > t.pageBytes/100
	switch {
	case m == stridedHuffman:
		return noticeable && share > 0.06
	case m == thoroughSearch:
		return noticeable && share > 0.25
	case t.best < longMatches:
		return noticeable && share > 0.04
	}
	return share > 0.02
}

// methodChooser compresses one kind of page of one column, by the method that did best in its last trial.
type methodChooser struct {
	method method
	// untried is how many pages are left until the next trial.
	untried int
}

// compressor holds the buffers that one page needs.
type compressor struct {
	stride     stride.Encoder
	search     zstdsearch.Encoder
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
func (c *compressor) try(page []byte, layout stride.Layout, fast Codec) (_ method, err error) {
	c.out, err = c.by(strided, c.out, page, layout, fast)
	if err != nil {
		return strided, err
	}
	t := trial{pageBytes: len(page), best: strided, bestBytes: len(c.out), leastBytes: len(c.out)}
	for m := stridedHuffman; m <= thoroughSearch; m++ {
		if m == fastSearch && t.best < longMatches {
			break // a slow search finds little where the quick ones lost
		}
		if m == thoroughSearch && len(page) > 2*previewBytes && !c.gainsOn(page[:previewBytes], t.best, layout, fast) {
			break
		}
		c.spare, err = c.by(m, c.spare, page, layout, fast)
		if err != nil {
			return t.best, err
		}
		stored := len(c.spare)
		if t.prefers(m, stored) {
			t.best, t.bestBytes = m, stored
			c.out, c.spare = c.spare, c.out
		}
		if m == stridedHuffman || m == t.best {
			t.leastBytes = min(t.leastBytes, stored)
		}
	}
	return t.best, nil
}

// gainsOn says whether the thorough search saves a tenth over another method.
func (c *compressor) gainsOn(preview []byte, other method, layout stride.Layout, fast Codec) bool {
	stored, otherErr := c.by(other, c.spare, preview, layout, fast)
	otherBytes := len(stored)
	stored, err := c.by(thoroughSearch, c.spare, preview, layout, fast)
	return otherErr == nil && err == nil && len(stored) < otherBytes*9/10
}

func (c *compressor) by(m method, buffer, page []byte, layout stride.Layout, fast Codec) ([]byte, error) {
	buffer = sized(buffer, len(page))[:0]
	switch m {
	case longMatches:
		return c.search.Append(buffer, page, zstdsearch.Long, layout.Width), nil
	case shortMatches:
		return c.search.Append(buffer, page, zstdsearch.Short, layout.Width), nil
	case fastSearch:
		return fast.Encode(buffer, page)
	case thoroughSearch:
		return thoroughZstd.Encode(buffer, page)
	}
	return c.stride.Append(buffer, page, layout, m == stridedHuffman), nil
}
