package notification

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/limits/limitstest"
)

func FuzzParse(f *testing.F) {
	samples, err := filepath.Glob("../../events/*.json")
	require.NoError(f, err)
	for _, sample := range samples {
		payload, err := os.ReadFile(sample)
		require.NoError(f, err)
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		var hints []Hint
		var err error
		limitstest.RequireWithin(t, 4<<20+1000*len(payload), func() { hints, err = Parse(payload) })
		if err != nil {
			require.ErrorIs(t, err, ErrMalformed)
			require.Less(t, len(err.Error()), 32<<10)
		}
		for _, hint := range hints {
			require.NotEqual(t, hint.Table != "", len(hint.Folders) > 0, "exactly one field is set")
			require.True(t, hint.Table == "" || hint.Table.Database() != "")
		}
		wrapped, _ := json.Marshal(map[string]string{"Type": "Notification", "Message": string(payload)})
		if again, wrappedErr := Parse(wrapped); err == nil && wrappedErr == nil {
			require.Equal(t, hints, again, "an envelope changes nothing")
		}
	})
}

func FuzzKeys(f *testing.F) {
	f.Add("db/my t+é%20/metadata")
	f.Add("a//b/../c?d#e")
	f.Fuzz(func(t *testing.T, folder string) {
		key := folder + "/00001.metadata.json"
		hints, err := Parse(records(s3Record("ObjectCreated:Put", url.QueryEscape(key))))
		require.NoError(t, err)
		require.Equal(t, []Hint{{Folders: []string{Folder("s3a://b/" + key)}}}, hints)
		require.True(t, strings.HasPrefix(hints[0].Folders[0], "s3://b"))
	})
}
