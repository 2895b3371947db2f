package footer

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"sinter/shared/limits"
)

// Magic opens and closes a Parquet file.
const Magic = "PAR1"

// maxNesting is several times what Parquet's structures need.
const maxNesting = 32

var (
	protocol thrift.CompactProtocol

	errShape = errors.New("it is nested as no Parquet structure is")
)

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
	d.reader.open = d.reader.open[:0]
	d.reader.refusal = nil
	err = d.decoder.Decode(v)
	if d.reader.refusal != nil {
		err = d.reader.refusal
	}
	return d.reader.BytesRead(), err
}

// boundedReader keeps a corrupt list length from becoming a huge allocation, and
// corrupt nesting from overflowing the stack, which no recover would catch.
type boundedReader struct {
	thrift.BytesReader
	size int
	// open has, for each level of nesting, how many structs have yet to end there.
	open []int32
	// refusal is kept apart from the decoder's own account of where it arose.
	refusal error
}

func (r *boundedReader) enter(structs int32) error {
	r.open = append(r.open, structs)
	if len(r.open) > maxNesting {
		return errShape
	}
	return nil
}

func (r *boundedReader) ReadField() (thrift.Field, error) {
	field, err := r.BytesReader.ReadField()
	switch last := len(r.open) - 1; {
	case err != nil:
	case field.Type == thrift.STRUCT:
		err = r.enter(1)
	case field.Type == thrift.SET || field.Type == thrift.MAP:
		err = errShape
	case field.Type == thrift.STOP && last >= 0:
		r.open[last]--
		if r.open[last] == 0 {
			r.open = r.open[:last]
		}
	}
	return field, err
}

func (r *boundedReader) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	switch {
	case err != nil || list.Size == 0:
		return list, err
	case list.Size < 0 || int(list.Size) > r.size-r.BytesRead():
		return list, io.ErrUnexpectedEOF
	case list.Type == thrift.LIST || list.Type == thrift.SET || list.Type == thrift.MAP:
		return list, errShape
	}
	r.refusal = limits.Check(limits.FooterList, list.Size)
	if r.refusal != nil || list.Type != thrift.STRUCT {
		return list, r.refusal
	}
	return list, r.enter(list.Size)
}

// Discard lets the decoder skip unknown fields without copying them.
func (r *boundedReader) Discard(n int) (int, error) {
	return r.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}
