package column

import (
	"fmt"

	"sinter/shared/merge/footer"
)

// coverZeros makes a bound of zero hold for both zeros: Java puts -0.0 before 0.0, and others take them as equal.
func coverZeros(t Type, low, high string) (string, string) {
	zero := string(make([]byte, t.Width))
	negativeZero := zero[1:] + "\x80"
	if low == zero {
		low = negativeZero
	}
	if high == negativeZero {
		high = zero
	}
	return low, high
}

// CoverZeros widens the bounds of a chunk of floats from another writer, which may have taken one zero for the other.
func (c *Chunk) CoverZeros(t Type, decoder *footer.Decoder) error {
	statistics := &c.Meta.Statistics.V
	statistics.Min.V, statistics.Max.V = coverZeros(t, statistics.Min.V, statistics.Max.V)
	if c.ColumnIndex == nil {
		return nil
	}
	var index footer.ColumnIndex
	if _, err := decoder.Decode(c.ColumnIndex, &index); err != nil {
		return fmt.Errorf("its column index is unreadable: %w", err)
	}
	widened := false
	for i := range min(len(index.MinValues), len(index.MaxValues)) {
		low, high := coverZeros(t, string(index.MinValues[i]), string(index.MaxValues[i]))
		if low != string(index.MinValues[i]) || high != string(index.MaxValues[i]) {
			index.MinValues[i], index.MaxValues[i] = []byte(low), []byte(high)
			widened = true
		}
	}
	if !widened {
		return nil
	}
	var err error
	c.ColumnIndex, err = footer.Marshal(&index)
	return err
}
