package rowdeletes

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/deletes"
	"sinter/shared/merge"
	"sinter/shared/objects/filestore"
	"sinter/shared/work"
)

// written stores deletes of the rows 1 and 7 of the data file a, and of row 2 of b, and returns their entries.
func written(t *testing.T, kind deletes.Kind) (a, b deletes.File) {
	rows, folder := merge.Positions{}, t.TempDir()
	rows.Of("a").AddMany([]uint64{1, 7})
	rows.Of("b").Add(2)
	var files []work.NewDelete
	var err error
	if kind == deletes.Vector {
		files, err = WriteVectors(t.Context(), filestore.Store{}, rows, filepath.Join(folder, "vectors"))
	} else {
		files, err = WritePositions(t.Context(), filestore.Store{}, nil, rows, func(target string) string { return filepath.Join(folder, target) })
	}
	require.NoError(t, err)
	entry := func(d work.NewDelete) deletes.File {
		return deletes.File{ID: deletes.ID{Path: d.Path, Offset: d.Offset}, Kind: kind, Size: d.Size, Rows: d.Rows, Length: d.Length, Target: d.Target}
	}
	return entry(files[0]), entry(files[1])
}

func resolve(t *testing.T, f deletes.File) Resolved {
	resolved, err := Resolve(t.Context(), Request{Store: filestore.Store{}, Inputs: []merge.Input{{Path: "a", Rows: 3}}, Deletes: []*deletes.File{&f}})
	require.NoError(t, err)
	return resolved
}

func TestADeleteFilesSizeAndCountAreHints(t *testing.T) {
	for _, kind := range []deletes.Kind{deletes.Positions, deletes.Vector} {
		sound, _ := written(t, kind)
		for name, spoil := range map[string]func(*deletes.File){
			"too small": func(f *deletes.File) { f.Size = 20 },
			"too large": func(f *deletes.File) { f.Size *= 2 },
			"too few":   func(f *deletes.File) { f.Rows = 1 },
			"too many":  func(f *deletes.File) { f.Rows = 9 },
		} {
			f := sound
			spoil(&f)
			resolved := resolve(t, f)
			require.Empty(t, resolved.Left, name)
			require.Equal(t, []uint64{1, 7}, resolved.All["a"].ToArray(), name)
		}

		sound.Rows = 0
		left := resolve(t, sound).Left[0]
		require.ErrorContains(t, left, "says 0, which makes some scans skip it")
		require.True(t, left.Unsupported())
	}
}

func TestTheVectorOfAnotherFileIsNotTakenForAWrongCount(t *testing.T) {
	a, b := written(t, deletes.Vector)
	a.Offset, a.Length = b.Offset, b.Length
	require.ErrorContains(t, resolve(t, a).Left[0], "points at the vector of another data file")
}
