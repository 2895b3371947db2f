package objects_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/infra/local/embedded"
	"sinter/shared/objects"
	"sinter/shared/objects/anystore"
	"sinter/shared/objects/objectstest"
)

func TestFileStore(t *testing.T) {
	objectstest.Run(t, anystore.New(nil), "file://"+t.TempDir())
	objectstest.RunFailures(t, anystore.New(nil), "file://"+t.TempDir())
}

func TestS3Store(t *testing.T) {
	server, err := embedded.StartS3("lake")
	require.NoError(t, err)
	defer server.Close()
	objectstest.Run(t, anystore.New(server.Properties()), "s3a://lake/folder")
	objectstest.RunFailures(t, anystore.New(server.Properties()), "s3a://lake/folder")
}

func TestUnsupportedStorageIsNamed(t *testing.T) {
	_, err := anystore.New(nil).Get(t.Context(), "gs://bucket/key")
	require.ErrorContains(t, err, "read gs://bucket/key: it is on unsupported storage")
}

func TestCanonicalAliasesSchemesAndNothingElse(t *testing.T) {
	for location, want := range map[string]string{
		"s3a://b/x//y%2F": "s3://b/x//y%2F",
		"file:/tmp/a":     "file:///tmp/a",
		"/tmp/a":          "file:///tmp/a",
		"gs://b/k":        "gs://b/k",
	} {
		require.Equal(t, want, objects.Canonical(location))
	}
}
