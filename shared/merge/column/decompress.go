package column

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// decompress fills dst exactly. It calls the compression libraries itself,
// because parquet-go's wrappers grow without bound on corrupt input.
func decompress(codec format.CompressionCodec, dst, src []byte) error {
	n := len(dst)
	var err error
	switch codec {
	case format.Uncompressed:
		n = len(src)
		copy(dst, src)
	case format.Zstd:
		n, err = decompressZstd(dst, src)
	case format.Snappy:
		n, err = snappy.DecodedLen(src)
		if err == nil && n == len(dst) {
			_, err = snappy.Decode(dst, src)
		}
	case format.Lz4Raw:
		n, err = lz4.UncompressBlock(src, dst)
	case format.Lz4:
		n, err = decompressLegacyLZ4(dst, src)
	case format.Gzip:
		err = decompressGzip(dst, src)
	case format.Brotli:
		err = readExactly(brotli.NewReader(bytes.NewReader(src)), dst)
	default:
		return fmt.Errorf("the %v codec is %w", codec, ErrUnsupported)
	}
	if err == nil && n != len(dst) {
		err = fmt.Errorf("it holds %d bytes, not %d", n, len(dst))
	}
	if err != nil {
		return fmt.Errorf("a page does not decompress: %w", err)
	}
	return nil
}

func decompressZstd(dst, src []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	out, err := decoder.DecodeAll(src, dst[:0])
	if err == nil && len(out) == len(dst) && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return len(out), err
}

func decompressGzip(dst, src []byte) error {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	return readExactly(r, dst)
}

// readExactly reads on to the end, where a stream checks its own checksum.
func readExactly(r io.Reader, dst []byte) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	if extra > 0 {
		return errors.New("it is longer than its header says")
	}
	return err
}
