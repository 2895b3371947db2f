package rowdeletes

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/apache/iceberg-go/table/dv"
	"github.com/stretchr/testify/require"

	"sinter/shared/deletes"
	"sinter/shared/limits/limitstest"
	"sinter/shared/merge"
	"sinter/shared/objects"
)

// blob is a store of one object.
type blob struct {
	objects.Store
	data []byte
}

func (b blob) ReadAt(_ context.Context, _ string, offset int64, into []byte) error {
	copy(into, b.data[offset:][:len(into)])
	return nil
}

func (b blob) Size(context.Context, string) (int64, error) { return int64(len(b.data)), nil }

// FuzzVector mutates the bitmap and mends its length and checksum, or nothing would get past those.
func FuzzVector(f *testing.F) {
	for _, positions := range [][]uint64{{0}, {3, 5, 70_000, 1 << 33}, {10, 11, 12, 13, 14, 15, 16, 17, 18, 19}} {
		vector := dv.NewRoaringPositionBitmap()
		for _, position := range positions {
			vector.Set(position)
		}
		data, err := dv.SerializeDV(vector)
		require.NoError(f, err)
		f.Add(data[4:len(data)-4], uint16(len(positions)))
	}
	target := merge.Input{Path: "data", Rows: 100_000}
	f.Fuzz(func(t *testing.T, bitmap []byte, rows uint16) {
		data := binary.BigEndian.AppendUint32(nil, uint32(len(bitmap)))
		data = binary.BigEndian.AppendUint32(append(data, bitmap...), crc32.ChecksumIEEE(bitmap))
		size := int64(len(data))
		file := &deletes.File{ID: deletes.ID{Path: "vector"}, Kind: deletes.Vector, Size: size, Length: size, Rows: int64(rows), Target: target.Path}
		var read []Contents
		limitstest.RequireWithin(t, 32<<20, func() {
			read = slices.Collect(ReadPositions(t.Context(), blob{data: data}, []*deletes.File{file}, map[string]merge.Input{target.Path: target}))
		})
		if read[0].Err != nil {
			require.ErrorAs(t, read[0].Err, new(*merge.InputError))
			require.NotErrorIs(t, read[0].Err, merge.ErrCrashed)
			return
		}
		positions := read[0].Rows.Of(target.Path)
		require.LessOrEqual(t, positions.GetCardinality(), uint64(rows))
	})
}
