package format

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/avro"
)

const (
	avroMagic  = "Obj\x01"
	syncMarker = "0123456789abcdef"
)

var (
	headerSchema = avro.MustParse(`{"type": "map", "values": "bytes"}`)
	// parsed has schemas by their text: parsing one costs more than a small file does.
	parsed    sync.Map
	inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}
)

type record = map[string]any

func parse(text string) (*avro.Schema, error) {
	if schema, known := parsed.Load(text); known {
		return schema.(*avro.Schema), nil
	}
	schema, err := avro.Parse(text)
	if err == nil {
		parsed.Store(text, schema)
	}
	return schema, err
}

// writeAvro gives each record a block of its own, so that a short read can end between any two.
func writeAvro(schemaText string, header map[string]string, records []record) ([]byte, error) {
	schema, err := parse(schemaText)
	if err != nil {
		return nil, err
	}
	header["avro.schema"], header["avro.codec"] = schemaText, "null"
	sized := func(data []byte, text string) []byte {
		return append(binary.AppendVarint(data, int64(len(text))), text...)
	}
	data := binary.AppendVarint([]byte(avroMagic), int64(len(header)))
	for _, key := range slices.Sorted(maps.Keys(header)) {
		data = sized(sized(data, key), header[key])
	}
	data = append(append(data, 0), syncMarker...)
	for _, r := range records {
		block, err := schema.Encode(r)
		if err != nil {
			return nil, err
		}
		data = append(sized(binary.AppendVarint(data, 1), string(block)), syncMarker...)
	}
	return data, nil
}

func readAvro(data []byte) (records []record, err error) {
	var header map[string][]byte
	data, err = headerSchema.Decode(bytes.TrimPrefix(data, []byte(avroMagic)), &header)
	if err != nil {
		return nil, err
	}
	schema, err := parse(string(header["avro.schema"]))
	if err != nil {
		return nil, err
	}
	for data = data[len(syncMarker):]; len(data) > 0; {
		count, n := binary.Varint(data)
		size, m := binary.Varint(data[n:])
		data = data[n+m:]
		if int(size)+len(syncMarker) > len(data) {
			return nil, errors.New("a block is cut short")
		}
		block := data[:size]
		data = data[int(size)+len(syncMarker):]
		if string(header["avro.codec"]) == "deflate" {
			block, err = inflate(block)
		}
		for ; count > 0 && err == nil; count-- {
			var r record
			block, err = schema.Decode(block, &r)
			records = append(records, r)
		}
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

func inflate(block []byte) ([]byte, error) {
	r := inflaters.Get().(io.Reader)
	defer inflaters.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(block), nil); err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// BlockEnds returns the lengths, short of the whole, at which an Avro file reads without error.
func BlockEnds(data []byte) (ends []int) {
	marker := data[len(data)-len(syncMarker):]
	for end := 0; ; {
		end += bytes.Index(data[end:], marker) + len(marker)
		if end == len(data) {
			return ends
		}
		ends = append(ends, end)
	}
}

// plain turns a decoded value into an int64, a string or nil.
func plain(value any) any {
	switch value := value.(type) {
	case int32:
		return int64(value)
	case time.Time:
		return value.Unix() / 86_400
	}
	return value
}

func number(value any) int64 {
	if value == nil {
		return None
	}
	return plain(value).(int64)
}

func optional(n int64) any {
	if n == None {
		return nil
	}
	return n
}

func items(value any) []any {
	list, _ := value.([]any)
	return list
}

func readMap[T any](value any) map[int]T {
	m := map[int]T{}
	for _, item := range items(value) {
		m[int(number(item.(record)["key"]))] = item.(record)["value"].(T)
	}
	return m
}

func writeMap[T any](m map[int]T) []any {
	list := []any{}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, record{"key": key, "value": m[key]})
	}
	return list
}
