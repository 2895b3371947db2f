package column

import (
	"cmp"
	"errors"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	pqbrotli "github.com/parquet-go/parquet-go/compress/brotli"
	pqgzip "github.com/parquet-go/parquet-go/compress/gzip"
	"github.com/parquet-go/parquet-go/format"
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
			return zstd.NewWriter(nil,
				zstd.WithEncoderLevel(level), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false))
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
