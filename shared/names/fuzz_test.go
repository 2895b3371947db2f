package names

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"db.t", " a . `b.c` .\"d\"\"e\"", "a..b", "`a", "`a`b", "é.`` ` `", "a\xff.b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if parts, err := Split(text); err == nil {
			require.NotContains(t, parts, "")
			require.Equal(t, parts, NewTable(parts...).Parts())
		}
	})
}

func FuzzCanonicalNames(f *testing.F) {
	f.Add("eu west", "a.b`c")
	f.Add("1", " ")
	f.Fuzz(func(t *testing.T, db, name string) {
		db, name = "d"+db, name+"t" // a catalog has no empty names
		table := NewTable(db, name)
		require.Equal(t, []string{db, name}, table.Parts())
		require.Equal(t, NewDatabase(db), table.Database())
		require.Regexp(t, `^[A-Za-z_]\w*$`, AvroSafe(name))
	})
}
