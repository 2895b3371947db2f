package column

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	pqbrotli "github.com/parquet-go/parquet-go/compress/brotli"
	pqgzip "github.com/parquet-go/parquet-go/compress/gzip"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// ErrUnsupported marks a valid file that uses something this package does not read.
var ErrUnsupported = errors.New("not supported yet")

// Codec compresses pages. Encode may use dst as its buffer.
type Codec interface {
	Encode(dst, page []byte) ([]byte, error)
	CompressionCodec() format.CompressionCodec
}

// NewCodec returns the compressor that Iceberg's properties name. Level 0
// picks the default, which for zstd is the fastest.
func NewCodec(name string, level int) (Codec, error) {
	switch strings.ToLower(name) {
	case "zstd":
		return zstdCodecs[zstd.EncoderLevelFromZstd(level)], nil
	case "gzip":
		return &pqgzip.Codec{Level: min(cmp.Or(max(level, 0), 6), gzip.BestCompression)}, nil
	case "brotli":
		return &pqbrotli.Codec{Quality: min(max(level, 1), brotli.BestCompression)}, nil
	case "snappy":
		return &parquet.Snappy, nil
	case "lz4", "lz4_raw": // Parquet has deprecated the codec LZ4, on whose framing readers disagree
		return &parquet.Lz4Raw, nil
	case "uncompressed", "none":
		return &parquet.Uncompressed, nil
	}
	return nil, errors.New("use zstd, snappy, gzip, lz4, brotli or uncompressed")
}

// zstdCodec returns an encoder whose window is one page. parquet-go's takes 16 MiB for each core.
type zstdCodec func() (*zstd.Encoder, error)

var zstdCodecs = func() (codecs [zstd.SpeedBestCompression + 1]zstdCodec) {
	for level := zstd.SpeedFastest; level <= zstd.SpeedBestCompression; level++ {
		codecs[level] = sync.OnceValues(func() (*zstd.Encoder, error) {
			return zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false))
		})
	}
	return codecs
}()

// thoroughZstd is zstd at its usual level, 3.
var thoroughZstd = zstdCodecs[zstd.SpeedDefault]

func (zstdCodec) CompressionCodec() format.CompressionCodec { return format.Zstd }

func (c zstdCodec) Encode(dst, page []byte) ([]byte, error) {
	encoder, err := c()
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(page, dst[:0]), nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// decompress fills dst exactly. It calls the compression libraries itself,
// because parquet-go's wrappers grow without bound on corrupt input.
func decompress(codec format.CompressionCodec, dst, src []byte) error {
	n, err := len(dst), error(nil)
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
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		err = r.Reset(bytes.NewReader(src))
		if err == nil {
			err = readExactly(r, dst)
		}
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
