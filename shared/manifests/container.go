package manifests

import (
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"sinter/shared/limits"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

var (
	errCutShort = errors.New("it is cut short")

	headerSchema = avro.MustParse(`{"type": "record", "name": "header", "fields": [
		{"name": "magic", "type": {"type": "fixed", "name": "magic", "size": 4}},
		{"name": "meta", "type": {"type": "map", "values": "bytes"}},
		{"name": "sync", "type": {"type": "fixed", "name": "sync", "size": 16}}]}`)

	inflaters = sync.Pool{New: func() any { return &inflater{reader: flate.NewReader(nil)} }}
)

// projection decodes some fields of each record of an Avro file. Avro's own
// reader parses the schema of every file, which takes longer than a small
// manifest does, so this one remembers the schemas that it has seen.
type projection[T any] struct {
	fields   []field
	dialects *lru.Cache[writing, *dialect]
	// held is set where readers keep all the records, so that their number and size are limited.
	held bool
}

func newProjection[T any](held bool, fields ...field) projection[T] {
	dialects, _ := lru.New[writing, *dialect](64)
	return projection[T]{fields, dialects, held}
}

func (p projection[T]) dialectOf(w writing) (*dialect, error) {
	if d, ok := p.dialects.Get(w); ok {
		return d, nil
	}
	d, err := newDialect(w, p.fields)
	if err != nil {
		return nil, fmt.Errorf("its Avro schema: %w", err)
	}
	p.dialects.Add(w, d)
	return d, nil
}

type header struct {
	Magic [4]byte           `avro:"magic"`
	Meta  map[string][]byte `avro:"meta"`
	Sync  [16]byte          `avro:"sync"`
}

func readHeader(data []byte) (h header, blocks []byte, err error) {
	blocks, err = headerSchema.Decode(data, &h)
	if err != nil || string(h.Magic[:]) != "Obj\x01" {
		return h, nil, errors.New("it has no whole Avro header")
	}
	return h, blocks, nil
}

// each decodes the records of a whole file, until visit fails. A record is valid only during its visit.
func (p projection[T]) each(data []byte, fixed framing, visit func(*dialect, *T) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("sinter crashed on it (%v); please report this", cause)
		}
	}()
	if err := limits.Check(limits.Manifest, len(data)); err != nil {
		return err
	}
	header, data, err := readHeader(data)
	if err != nil {
		return err
	}
	d, err := p.dialectOf(writing{string(header.Meta["avro.schema"]), fixed})
	if err != nil {
		return err
	}
	inflater := inflaters.Get().(*inflater)
	defer inflaters.Put(inflater)
	var records, inflated int64
	for record := new(T); len(data) > 0; {
		var count int64
		var block []byte
		count, block, data, err = nextBlock(data, header.Sync[:])
		if err != nil {
			return err
		}
		block, err = inflater.decompress(string(header.Meta["avro.codec"]), block)
		if err != nil {
			return blockRefusal(err)
		}
		if count > int64(len(block)) {
			return errCutShort
		}
		records += count
		inflated += int64(len(block))
		if p.held {
			if err := cmp.Or(limits.Check(limits.Manifests, records), limits.Check(limits.Manifest, inflated)); err != nil {
				return err
			}
		}
		for range count {
			*record = *new(T)
			block, err = d.schema.Decode(block, record)
			if err != nil {
				return err
			}
			if err := visit(d, record); err != nil {
				return err
			}
		}
		if len(block) > 0 {
			return errors.New("a block holds more than its count says")
		}
	}
	return nil
}

func nextBlock(data, marker []byte) (count int64, block, rest []byte, err error) {
	count, n := binary.Varint(data)
	size, m := binary.Varint(data[max(n, 0):])
	if n <= 0 || m <= 0 || count < 0 || size < 0 || size > int64(len(data)-n-m) {
		return 0, nil, nil, errCutShort
	}
	block, rest = data[n+m:][:size], data[n+m:][size:]
	rest, whole := bytes.CutPrefix(rest, marker)
	if !whole {
		return 0, nil, nil, errCutShort
	}
	return count, block, rest, nil
}

// blockRefusal restates the Avro library's refusal of a block, which advises a Go option. Its default is the same limit.
func blockRefusal(err error) error {
	if strings.Contains(err.Error(), "BlockBytes)") || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return limits.AvroBlock.Refusal()
	}
	return err
}

// inflater reuses its tables and its buffer.
type inflater struct {
	reader io.ReadCloser
	// zstd is nil until it is needed.
	zstd   *zstd.Decoder
	buffer bytes.Buffer
}

func (f *inflater) decompress(codec string, block []byte) (_ []byte, err error) {
	switch codec {
	case "", "null":
		return block, limits.Check(limits.AvroBlock, len(block))
	case "snappy":
		return ocf.SnappyCodec().(ocf.BoundedDecompressor).DecompressBounded(block, limits.AvroBlock.Most)
	case "zstandard":
		if f.zstd == nil {
			f.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(limits.AvroBlock.Most)))
			if err != nil {
				return nil, err
			}
		}
		return f.drain(f.zstd, f.zstd.Reset(bytes.NewReader(block)))
	case "bzip2":
		return f.drain(bzip2.NewReader(bytes.NewReader(block)), nil)
	case "deflate":
		return f.drain(f.reader, f.reader.(flate.Resetter).Reset(bytes.NewReader(block), nil))
	}
	return nil, fmt.Errorf("its codec %q is not supported", codec)
}

// drain reads all of a decompressor, unless it could not be started.
func (f *inflater) drain(r io.Reader, startErr error) ([]byte, error) {
	f.buffer.Reset()
	if startErr != nil {
		return nil, startErr
	}
	n, err := f.buffer.ReadFrom(io.LimitReader(r, limits.AvroBlock.Most+1))
	return f.buffer.Bytes(), cmp.Or(err, limits.Check(limits.AvroBlock, n))
}
