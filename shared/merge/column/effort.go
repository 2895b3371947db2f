package column

import "github.com/parquet-go/parquet-go/compress"

const (
	// retryAfter is how many pages follow a trial before the next, since a column's values may change.
	retryAfter = 64
	// leastTrialBytes keeps a page that is too small to tell from deciding.
	leastTrialBytes = 4 << 10
)

// effort compresses the pages of one column with the fast codec, unless a trial shows that the thorough
// one saves a quarter. On most columns it saves little for twice the time; on rising timestamps it saves half.
type effort struct {
	thorough bool
	untried  int
	spare    []byte
}

func (e *effort) compress(dst, src []byte, fast, thorough compress.Codec) ([]byte, error) {
	if e.untried--; thorough == nil || e.untried >= 0 || len(src) < leastTrialBytes {
		if e.thorough {
			return thorough.Encode(dst, src)
		}
		return fast.Encode(dst, src)
	}
	dst, err := fast.Encode(dst, src)
	if err == nil {
		e.spare, err = thorough.Encode(e.spare[:0], src)
	}
	if e.thorough, e.untried = len(e.spare) < len(dst)-len(dst)/4, retryAfter; e.thorough {
		dst, e.spare = e.spare, dst
	}
	return dst, err
}
