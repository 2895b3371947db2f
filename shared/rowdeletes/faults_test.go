package rowdeletes

import (
	"context"
	"encoding/binary"
	"path/filepath"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"sinter/shared/deletes"
	"sinter/shared/merge"
	"sinter/shared/merge/column"
	"sinter/shared/objects"
	"sinter/shared/objects/filestore"
)

// withColumns stores a position-delete file of optional columns, whose values are strings, ints or nil.
func withColumns(t *testing.T, fields []iceberg.NestedField, columns ...[]any) deletes.File {
	for i := range fields {
		fields[i].Required = false
	}
	fill := func(i int, emit func(column.Vector) error) error {
		v := column.Vector{Entries: len(columns[i]), Def: make([]uint8, len(columns[i]))}
		for row, value := range columns[i] {
			switch value := value.(type) {
			case string:
				v.Values.Add(0, []byte(value))
			case int:
				v.Values.Data = binary.LittleEndian.AppendUint64(v.Values.Data, uint64(value))
			default:
				continue
			}
			v.Def[row] = 1
		}
		return emit(v)
	}
	table := merge.Table{Schema: iceberg.NewSchema(0, fields...)}
	out, err := merge.Write(t.Context(), filestore.Store{}, table, filepath.Join(t.TempDir(), "deletes"), int64(len(columns[0])), fill)
	require.NoError(t, err)
	return deletes.File{ID: deletes.ID{Path: out.Path}, Kind: deletes.Positions, Size: out.Size, Rows: out.Rows}
}

func TestAPositionDeleteWithANullDeletesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		paths, positions []any
		want             []uint64
	}{
		"null paths":     {[]any{nil, "a", nil, "b", "a", nil}, []any{0, 1, 2, 3, 4, 5}, []uint64{1, 4}},
		"null positions": {[]any{"a", "a", "b", "b", "a"}, []any{nil, 1, nil, 3, 4}, []uint64{1, 4}},
		"only nulls":     {[]any{nil, nil}, []any{0, nil}, []uint64{}},
	} {
		t.Run(name, func(t *testing.T) {
			resolved := resolve(t, withColumns(t, []iceberg.NestedField{pathColumn, positionColumn}, c.paths, c.positions))
			require.Empty(t, resolved.Left)
			require.Equal(t, c.want, resolved.All.Of("a").ToArray())
		})
	}
}

func TestAMissingColumnIsNotTakenForNulls(t *testing.T) {
	resolved := resolve(t, withColumns(t, []iceberg.NestedField{pathColumn}, []any{"a"}))
	require.Len(t, resolved.Left, 1)
	require.ErrorContains(t, resolved.Left[0], "it lacks the column pos")
}

// crashingStore panics when a file is read.
type crashingStore struct{ objects.Store }

func (crashingStore) ReadAt(context.Context, string, int64, []byte) error { panic("boom") }

func TestAPanicWhileWritingPositionsIsAnError(t *testing.T) {
	rows, folder := merge.Positions{}, t.TempDir()
	rows.Of("a").Add(1)
	_, err := WritePositions(t.Context(), crashingStore{filestore.Store{}}, nil, rows, func(target string) string { return filepath.Join(folder, target) })
	require.ErrorIs(t, err, merge.ErrCrashed)
}
