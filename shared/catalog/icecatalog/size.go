package icecatalog

import (
	"bytes"
	"io"
	"net/http"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"sinter/shared/limits"
)

// mostDeflate is the ratio that deflate cannot pass.
const mostDeflate = 1032

var gzipMagic, zstdMagic = []byte{0x1F, 0x8B}, []byte{0x28, 0xB5, 0x2F, 0xFD}

// checkMetadata measures a metadata file before iceberg-go inflates all of it. Damage is left for iceberg-go to name.
func checkMetadata(data []byte) error {
	var inflated io.Reader
	switch {
	case bytes.HasPrefix(data, gzipMagic) && int64(len(data))*mostDeflate > limits.Metadata.Most:
		if r, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			inflated = r
		}
	case bytes.HasPrefix(data, zstdMagic):
		if r, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1)); err == nil {
			defer r.Close()
			inflated = r
		}
	}
	size := int64(len(data))
	if inflated != nil {
		size, _ = io.CopyN(io.Discard, inflated, limits.Metadata.Most+1)
	}
	return limits.Check(limits.Metadata, size)
}

// limitedTransport refuses an answer that is larger than a table's metadata may be.
type limitedTransport struct{ http.RoundTripper }

func (t limitedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(r)
	if err != nil || 0 <= response.ContentLength && response.ContentLength <= limits.Metadata.Most {
		return response, err
	}
	defer response.Body.Close()
	// A chunked or compressed answer has no length. Pieces hold it in no more memory than its size, which a JSON decoder would not.
	var pieces []io.Reader
	for size := max(response.ContentLength, 0); ; {
		if err := limits.Check(limits.Metadata, size); err != nil {
			return nil, err
		}
		piece, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
		if err != nil {
			return nil, err
		}
		if len(piece) == 0 {
			response.Body = io.NopCloser(io.MultiReader(pieces...))
			return response, nil
		}
		pieces, size = append(pieces, bytes.NewReader(piece)), size+int64(len(piece))
	}
}
