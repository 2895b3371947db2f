package embedded

import (
	"bytes"
	"encoding/base64"
	"hash"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/johannesboyne/gofakes3"
	"github.com/minio/crc64nvme"
)

const (
	checksumHeader  = "X-Amz-Checksum-Crc64nvme"
	algorithmHeader = "X-Amz-Checksum-Algorithm"
)

// checksums adds S3's CRC-64/NVME to gofakes3. It checks one that comes with a body, and reports that of every new object.
type checksums struct {
	next    http.Handler
	backend gofakes3.Backend
}

func (c checksums) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch query := r.URL.Query(); {
	case r.Method == http.MethodPut && r.ContentLength > 0:
		r.Body = &summedBody{ReadCloser: r.Body, left: r.ContentLength, crc: crc64nvme.New(), claimed: r.Header.Get(checksumHeader), answer: w.Header()}
	case r.Method == http.MethodPost && query.Has("uploads"):
		w.Header()[algorithmHeader] = r.Header[algorithmHeader]
	case r.Method == http.MethodPost && query.Has("uploadId"):
		c.complete(w, r)
		return
	}
	c.next.ServeHTTP(w, r)
}

// complete adds the checksum of the stored object to the answer.
func (c checksums) complete(w http.ResponseWriter, r *http.Request) {
	answer := httptest.NewRecorder()
	c.next.ServeHTTP(answer, r)
	body := answer.Body.Bytes()
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	if object, err := c.backend.GetObject(bucket, key, nil); err == nil {
		defer object.Contents.Close()
		crc := crc64nvme.New()
		_, _ = io.Copy(crc, object.Contents)
		const end = "</CompleteMultipartUploadResult>"
		more := "<ChecksumCRC64NVME>" + spell(crc) + "</ChecksumCRC64NVME><ChecksumType>FULL_OBJECT</ChecksumType>"
		body = bytes.Replace(body, []byte(end), []byte(more+end), 1)
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(body)
}

// summedBody withholds its last bytes if the claimed checksum is wrong, so that nothing is stored.
type summedBody struct {
	io.ReadCloser
	left    int64
	crc     hash.Hash
	claimed string
	answer  http.Header
}

func (b *summedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	_, _ = b.crc.Write(p[:n])
	b.left -= int64(n)
	if b.left > 0 {
		return n, err
	}
	sum := spell(b.crc)
	if b.claimed != "" && b.claimed != sum {
		return 0, gofakes3.ErrBadDigest
	}
	b.answer.Set(checksumHeader, sum)
	return n, err
}

func spell(crc hash.Hash) string { return base64.StdEncoding.EncodeToString(crc.Sum(nil)) }
