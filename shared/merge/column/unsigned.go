package column

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrAmbiguous marks a sound file that no rewrite could keep the same for every engine.
var ErrAmbiguous = errors.New("engines do not agree on its rows")

// makeSigned stores unsigned integers as signed ones of the same value.
func (c Conversion) makeSigned(dst []byte, from Values) error {
	for i := range from.Len(c.From.Width) {
		value := from.At(c.From.Width, i)
		if err := c.CheckUnsigned(value); err != nil {
			return err
		}
		to := dst[i*c.To.Width:][:c.To.Width]
		clear(to[copy(to, value):])
	}
	return nil
}

// CheckUnsigned fails for a stored unsigned integer that is past its declared width, or past what To holds.
func (c Conversion) CheckUnsigned(value []byte) error {
	var wide [8]byte
	copy(wide[:], value)
	if n := binary.LittleEndian.Uint64(wide[:]); n>>min(c.UnsignedBits, 8*c.To.Width-1) != 0 {
		return fmt.Errorf("the unsigned value %d does not fit its column, so %w", n, ErrAmbiguous)
	}
	return nil
}
