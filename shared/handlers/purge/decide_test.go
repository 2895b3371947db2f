package purge

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/layout"
)

func TestWhetherAFileMayBeDeleted(t *testing.T) {
	const (
		data     = "s3://lake/orders/data/a.parquet"
		metadata = "s3://lake/orders/metadata/00001-a.metadata.json"
	)
	own := layout.Prefixes{"s3://lake/orders/data/", "s3://lake/orders/metadata/"}
	for _, c := range []struct {
		name  string
		facts facts
		want  verdict
	}{
		{"an unreachable file in the table's folders is deleted", facts{location: data, own: own}, mayDelete},
		{"a file that has become reachable again is kept", facts{location: data, own: own, reachable: true}, keepReachable},
		{"s3a is another spelling of s3", facts{location: "s3a://lake/orders/data/a.parquet", own: own}, mayDelete},
		{"a file imported from elsewhere is kept", facts{location: "s3://lake/imports/a.parquet", own: own}, keepNotOwned},
		{"the same key in another bucket is kept", facts{location: "s3://backup/orders/data/a.parquet", own: own}, keepNotOwned},
		{"a file of a table whose name starts the same is kept", facts{location: "s3://lake/orders_2/data/a.parquet", own: own}, keepNotOwned},
		{"a file beside the data and metadata folders is kept", facts{location: "s3://lake/orders/a.parquet", own: own}, keepNotOwned},
		{"a path that climbs out of the folder is kept", facts{location: "s3://lake/orders/data/../../a.parquet", own: own}, keepNotOwned},
		{"a table that owns no prefix keeps every file", facts{location: data}, keepNotOwned},
		{"a purge of old metadata deletes a metadata file", facts{location: metadata, own: own, metadataOnly: true}, mayDelete},
		{
			"a purge of old metadata keeps a file that is in the metadata log",
			facts{location: metadata, own: own, metadataOnly: true, reachable: true}, keepReachable,
		},
		{
			"a purge of old metadata keeps a metadata file outside the table's folders",
			facts{location: "s3://lake/old/00001-a.metadata.json", own: own, metadataOnly: true}, keepNotOwned,
		},
		{"a purge of old metadata keeps a data file", facts{location: data, own: own, metadataOnly: true}, keepNotMetadata},
		{
			"a purge of old metadata keeps a manifest",
			facts{location: "s3://lake/orders/metadata/a-m0.avro", own: own, metadataOnly: true}, keepNotMetadata,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			require.Equal(t, c.want, decide(c.facts))
		})
	}
}
