package s3store

import (
	"encoding/base64"
	"hash"
	"io"

	"sinter/shared/buffers"
)

const blockBytes = 1 << 20

// body is what one request uploads. It is held in blocks, so that it takes no more memory than it has bytes.
type body struct {
	blocks [][]byte
	size   int
}

func (b *body) add(data []byte) {
	for len(data) > 0 {
		switch {
		case b.size == 0: // most objects are small, so the first block grows as needed
			b.blocks = append(b.blocks, nil)
		case b.size%blockBytes == 0:
			b.blocks = append(b.blocks, buffers.Get(blockBytes)[:0])
		}
		last := &b.blocks[len(b.blocks)-1]
		n := min(len(data), blockBytes-len(*last))
		*last = append(*last, data[:n]...)
		b.size += n
		data = data[n:]
	}
}

// reader can seek, which lets the SDK send it again.
func (b *body) reader() io.Reader { return io.NewSectionReader(b, 0, int64(b.size)) }

// ReadAt implements io.ReaderAt.
func (b *body) ReadAt(into []byte, offset int64) (n int, _ error) {
	for n < len(into) {
		at := int(offset) + n
		if at >= b.size {
			return n, io.EOF
		}
		n += copy(into[n:], b.blocks[at/blockBytes][at%blockBytes:])
	}
	return n, nil
}

// sum returns a checksum as a header spells it.
func (b *body) sum(h hash.Hash) *string {
	for _, block := range b.blocks {
		_, _ = h.Write(block)
	}
	return new(base64.StdEncoding.EncodeToString(h.Sum(nil)))
}

// release is for a body that was sent. After a failure, the transport may still be reading it.
func (b *body) release() {
	for _, block := range b.blocks {
		buffers.Put(block)
	}
}
