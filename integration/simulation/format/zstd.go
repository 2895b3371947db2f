package format

import (
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	pqzstd "github.com/parquet-go/parquet-go/compress/zstd"
)

// zstd's encoders and decoders hold channels, and one that is made in a history cannot be used in the next.

// zstdEncoder makes its channel on first use, which is therefore here.
var zstdEncoder = func() *zstd.Encoder {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
	if err != nil {
		panic(err)
	}
	encoder.EncodeAll([]byte{0}, nil)
	return encoder
}()

// zstdCodec is parquet-go's, with one encoder for all histories.
type zstdCodec struct{ *pqzstd.Codec }

func (zstdCodec) Encode(dst, page []byte) ([]byte, error) {
	return zstdEncoder.EncodeAll(page, dst[:0]), nil
}

// ForgetDecoders drops those that parquet-go has kept. Call it between histories.
func ForgetDecoders() { parquet.Zstd = pqzstd.Codec{} }
