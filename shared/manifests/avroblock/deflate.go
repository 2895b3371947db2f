package avroblock

import (
	"bytes"
	"errors"
	"sync"

	"github.com/klauspost/compress/flate"
)

// deflaters has the idle compressors of each level, whose tables are larger than a block.
var deflaters [flate.BestCompression + 1]sync.Pool

// Deflater returns the compressor of blocks for the codec deflate, at a level from 1 to 9.
func Deflater(level int) func([]byte) ([]byte, error) {
	return func(records []byte) (_ []byte, err error) {
		w, reused := deflaters[level].Get().(*flate.Writer)
		if !reused {
			w, err = flate.NewWriter(nil, level)
			if err != nil {
				return nil, err
			}
		}
		defer deflaters[level].Put(w)
		var compressed bytes.Buffer
		w.Reset(&compressed)
		_, err = w.Write(records)
		err = errors.Join(err, w.Close())
		return compressed.Bytes(), err
	}
}
