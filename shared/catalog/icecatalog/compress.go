package icecatalog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/iceberg-go/table"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"sinter/shared/limits"
)

var gzipMagic, zstdMagic = []byte{0x1F, 0x8B}, []byte{0x28, 0xB5, 0x2F, 0xFD}

// decompress returns the JSON in a metadata file. It goes by the content, because writers disagree about the names.
func decompress(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, gzipMagic) && !bytes.HasPrefix(data, zstdMagic) {
		return data, limits.Check(limits.Metadata, int64(len(data)))
	}
	// Measuring first means that a file past the limit takes no memory.
	size, err := inflate(io.Discard, data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", table.ErrInvalidMetadata, err)
	}
	if err := limits.Check(limits.Metadata, size); err != nil {
		return nil, err
	}
	inflated := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = inflate(inflated, data)
	return inflated.Bytes(), err
}

// inflate stops one byte past the limit.
func inflate(to io.Writer, data []byte) (int64, error) {
	if bytes.HasPrefix(data, gzipMagic) {
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return 0, err
		}
		return io.Copy(to, io.LimitReader(r, limits.Metadata.Most+1))
	}
	r, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return 0, err
	}
	defer r.Close()
	return io.Copy(to, io.LimitReader(r, limits.Metadata.Most+1))
}

func compress(data []byte, props map[string]string) (_ []byte, extension string, err error) {
	if !strings.EqualFold(props[table.MetadataCompressionKey], "gzip") {
		return data, ".metadata.json", nil
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return compressed.Bytes(), ".gz.metadata.json", err
}
