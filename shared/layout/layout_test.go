package layout

import (
	"testing"

	"github.com/stretchr/testify/require"
)

type props = map[string]string

func TestWhereADataFileGoes(t *testing.T) {
	const root, hashed = "s3://b/db/a b+%/", "write.object-storage.enabled"
	for name, c := range map[string]struct {
		props           props
		partition, want string
	}{
		"under the table":        {nil, "p=a%2Fb", root + "data/p=a%2Fb/a"},
		"in the data path":       {props{"write.data.path": "s3://d/", "write.folder-storage.path": "s3://old"}, "", "s3://d/a"},
		"in the older data path": {props{"write.folder-storage.path": "s3://old", "write.object-storage.path": "s3://unused"}, "", "s3://old/a"},
		"under a hash":           {props{hashed: "TRUE"}, "", root + "data/0101/0110/1001/10110010/a"},
		"in a shared folder":     {props{hashed: "true", "write.object-storage.path": "s3://d"}, "", "s3://d/0101/0110/1001/10110010/db/a b+%/a"},
		"without its partition":  {props{hashed: "true", "write.object-storage.partitioned-paths": "false"}, "p=1", root + "data/0101/0110/1001/10110010-a"},
	} {
		d, err := ForData(root, c.props)
		require.NoError(t, err)
		require.Equal(t, c.want, d.Location(c.partition, "a"), name)
	}
}

func TestACustomLocationProviderIsRefused(t *testing.T) {
	_, err := ForData("s3://b/t", props{"write.location-provider.impl": "com.example.Paths"})
	require.ErrorContains(t, err, "com.example.Paths")
}

func TestMetadataGoesUnderTheTableUnlessItHasAPath(t *testing.T) {
	require.Equal(t, "s3://b/t/metadata", MetadataFolder("s3://b/t/", nil))
	require.Equal(t, "s3://m", MetadataFolder("s3://b/t", props{"write.metadata.path": "s3://m/"}))
}
