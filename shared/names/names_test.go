package names

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSplitReadsNamesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string][]string{
		"db.events":          {"db", "events"},
		" db . events ":      {"db", "events"},
		"`my.db`.`a``b`":     {"my.db", "a`b"},
		`"db"."Order Items"`: {"db", "Order Items"},
		"db.my table":        {"db", "my table"},
	} {
		got, err := Split(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
}

func TestSplitNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"": "empty part", "db.": "empty part", "a..b": "empty part",
		"`db.t": "unclosed quote", "`db`x.t": "after a closing quote",
	} {
		_, err := Split(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestCanonicalFormKeepsEveryPart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.StringN(1, 8, -1), 2, 4).Draw(t, "parts")
		table := NewTable(parts...)
		require.Equal(t, parts, table.Parts())
		require.Equal(t, parts[:len(parts)-1], table.Database().Parts())
	})
}

func TestNestedDatabases(t *testing.T) {
	require.Equal(t, []Database{"a", "a.`b c`"}, NewDatabase("a", "b c").Lineage())
	require.True(t, Database("a").Contains("a.b"))
	require.False(t, Database("a").Contains("ab"))
}

func TestAvroSafe(t *testing.T) {
	require.Equal(t, "_1st_x20col_x2Ex9", AvroSafe("1st col.x9"))
}
