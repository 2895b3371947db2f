package footer

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// Magic opens and closes a Parquet file.
const Magic = "PAR1"

var protocol thrift.CompactProtocol

// Marshal encodes one of Parquet's structures.
func Marshal(v any) ([]byte, error) { return thrift.Marshal(&protocol, v) }

// Decoder decodes Parquet's structures. The zero value is ready to use.
type Decoder struct {
	reader  boundedReader
	decoder *thrift.Decoder
}

// Decode fills v from the start of data, and returns how many bytes that
// took. Strings in v point into data.
func (d *Decoder) Decode(data []byte, v any) (n int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	if d.decoder == nil {
		d.reader.BytesReader = protocol.NewReaderFromBytes(nil)
		d.decoder = thrift.NewDecoder(&d.reader)
	}
	d.reader.ResetBytes(data)
	d.reader.size = len(data)
	err = d.decoder.Decode(v)
	return d.reader.BytesRead(), err
}

// boundedReader keeps a corrupt list length from becoming a huge allocation.
type boundedReader struct {
	thrift.BytesReader
	size int
}

func (r *boundedReader) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	if err == nil && int(list.Size) > r.size-r.BytesRead() {
		err = io.ErrUnexpectedEOF
	}
	return list, err
}

// Discard lets the decoder skip unknown fields without copying them.
func (r *boundedReader) Discard(n int) (int, error) {
	return r.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}
