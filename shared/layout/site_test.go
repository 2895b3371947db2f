package layout

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOwnPrefixes(t *testing.T) {
	site := SiteOf("s3a://b/db/t/", map[string]string{"write.data.path": "s3://b/shared", "write.metadata.path": "s3://b/db/t/meta"})
	own := site.Own([]string{"s3://c/mine", "s3://c/mine/inner/", "s3://c/x/../"})
	require.Equal(t, Prefixes{"s3://b/db/t/data/", "s3://b/db/t/meta/", "s3://b/db/t/metadata/", "s3://c/mine/"}, own)
	for location, want := range map[string]bool{
		"s3n://b/db/t/data/f": true, "s3://c/mine/f": true, "s3://b/db/t/data//f": true,
		"s3://b/db/t_2/data/f": false, "s3://c/db/t/data/f": false, "s3://b/shared/f": false, "s3://b/db/t/f": false, "s3://b/db/t/data/../../u/f": false,
	} {
		require.Equal(t, want, own.Hold(location), location)
	}
	require.True(t, SiteOf("file:/w/t", nil).Own(nil).Hold("/w/t/data/f"))
}

func TestTwoSlashesAreOneOnlyInAFileSystem(t *testing.T) {
	local := SiteOf("file:///w/t/", map[string]string{"write.data.path": "file:///w/t//data/"}).Own(nil)
	require.Equal(t, Prefixes{"file:///w/t/data/", "file:///w/t/metadata/"}, local)
	require.True(t, local.Hold("/w/t//data/f"))
	require.False(t, local.Hold("/w/t//data//..//../u/f"))
	require.Empty(t, DoubleSlashed("file:///w/t/"))

	doubled := DoubleSlashed("s3a://b/t/")
	for location, want := range map[string]bool{
		"s3://b/t//data/f": true, "s3://b/t//metadata/f": true,
		"s3://b//t/data/f": false, "s3://b/t//database/f": false, "s3://b/t//f": false, "s3://b/t//data/../../u/f": false,
	} {
		require.Equal(t, want, doubled.Hold(location), location)
	}
}

func TestOverlap(t *testing.T) {
	ours, declared := SiteOf("s3://b/db/t", nil), []string{"s3://c/hashed/mine"}
	for _, c := range []struct{ location, dataPath, want string }{
		{"s3://b/db/t_2", "", ""},
		{"s3://b/db/u", "s3://b/", ""},
		{"s3a://b/db/t", "", "s3://b/db/t/"},
		{"s3://b/db//t/", "", "s3://b/db/t/"},
		{"s3://b/db", "", "s3://b/db/t/"},
		{"s3://b/db/u", "s3://b/db/t/data", "s3://b/db/t/data/"},
		{"s3://b/db/u", "s3://c/hashed", "s3://c/hashed/mine/"},
	} {
		require.Equal(t, c.want, ours.Overlap(declared, SiteOf(c.location, map[string]string{"write.data.path": c.dataPath})), c)
	}
}

func TestMetadataVersion(t *testing.T) {
	for name, want := range map[string]int{
		"00012-9c12d441-03fe-4693-9a96-a0705ddf69c1.metadata.json": 12, "v7.metadata.json": 7, "123456-x.gz.metadata.json": 123456,
		"91234441-03fe-4693-9a96-a0705ddf69c1.metadata.json": -1, "x.metadata.json": -1,
	} {
		require.Equal(t, want, MetadataVersion("s3://b/1/metadata/"+name), name)
	}
}
