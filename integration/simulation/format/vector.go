package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

const (
	puffinMagic = "PFA1"
	vectorMagic = "\xd1\xd3\x39\x64"
)

// WriteVectors encodes a Puffin file with the positions of each entry, and notes in the entries where they lie.
func WriteVectors(entries []*Entry, positions [][]uint64) ([]byte, error) {
	data, blobs := []byte(puffinMagic), []string{}
	for i, e := range entries {
		bitmap := roaring64.BitmapOf(positions[i]...)
		encoded, err := bitmap.ToBytes()
		if err != nil {
			return nil, err
		}
		body := append([]byte(vectorMagic), encoded...)
		e.Offset = int64(len(data))
		e.Length = int64(len(body) + 8)
		e.Rows = int64(bitmap.GetCardinality())
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(body))), body...)
		data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(body))
		blobs = append(blobs, fmt.Sprintf(`{"type":"deletion-vector-v1","fields":[%d],"snapshot-id":-1,"sequence-number":-1,"offset":%d,"length":%d,`+
			`"properties":{"referenced-data-file":%q,"cardinality":"%d"}}`, PositionField, e.Offset, e.Length, e.Target, e.Rows))
	}
	footer := `{"blobs":[` + strings.Join(blobs, ",") + `]}`
	data = binary.LittleEndian.AppendUint32(append(data, puffinMagic+footer...), uint32(len(footer)))
	data = append(data, "\x00\x00\x00\x00"+puffinMagic...)
	for _, e := range entries {
		e.Size = int64(len(data))
	}
	return data, nil
}

// ReadVector returns a deletion vector as the rows that a position-delete file would have.
func ReadVector(data []byte, e *Entry) (rows []Values, _ error) {
	if e.Offset < 0 || e.Length < 12 || e.Offset+e.Length > int64(len(data)) {
		return nil, errors.New("the vector lies outside its file")
	}
	blob := data[e.Offset:][:e.Length]
	body := blob[4 : len(blob)-4]
	if int(binary.BigEndian.Uint32(blob)) != len(body) || string(body[:4]) != vectorMagic || binary.BigEndian.Uint32(blob[len(blob)-4:]) != crc32.ChecksumIEEE(body) {
		return nil, errors.New("the vector's length, magic or checksum is wrong")
	}
	bitmap := roaring64.New()
	err := bitmap.UnmarshalBinary(body[4:])
	for _, position := range bitmap.ToArray() {
		rows = append(rows, Values{PathField: e.Target, PositionField: int64(position)})
	}
	return rows, err
}
