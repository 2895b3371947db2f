package control

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSnapshotIDsAreReadAsPeoplePasteThem(t *testing.T) {
	for _, lists := range [][]string{
		{"17,9007199254740993"},
		{"17", "9007199254740993", "17"},
		{"17 9007199254740993"},
		{"ARRAY(17L, 9007199254740993l)"},
		{"array['17', '9007199254740993']"},
		{`["17", "9007199254740993",]`},
		{"'17,9007199254740993'"},
		{`"17, 9007199254740993"`},
	} {
		ids, err := parseSnapshotIDs(lists)
		require.NoError(t, err, lists)
		require.Equal(t, []string{"17", "9007199254740993"}, ids, lists)
	}
	for _, list := range []string{"12x", "5.1e18", "9223372036854775808", "'17, 18"} {
		_, err := parseSnapshotIDs([]string{list})
		require.Error(t, err, list)
	}
}

func TestAListOfFieldsLosesItsQuotes(t *testing.T) {
	for _, list := range []string{"day, region", "array('day', `region`)", "'day,region'"} {
		items, err := itemsOf([]string{list})
		require.NoError(t, err, list)
		require.Equal(t, []string{"day", "region"}, items, list)
	}
}
