package s3store_test

import (
	"maps"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/infra/local/embedded"
	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/objects/anystore"
	"sinter/shared/usage"
)

// sizes take one request, and two parts.
var sizes = map[string]int{"s3://lake/small": 10, "s3://lake/large": len(twoParts)}

func ruled(t *testing.T, rules *embedded.Rules, more map[string]string) objects.Store {
	s3, err := embedded.StartS3("lake")
	require.NoError(t, err)
	t.Cleanup(s3.Close)
	s3.Obey(rules)
	props := s3.Properties()
	maps.Copy(props, more)
	return anystore.New(props)
}

func TestBothKindsOfUploadCarryEveryOption(t *testing.T) {
	rules := &embedded.Rules{}
	store := ruled(t, rules, map[string]string{
		"s3.sse.type": "dsse-kms", "s3.sse.key": "alias/catalog", "s3.write.tags.cost centre": "R&D + ops", "s3.acl": "bucket-owner-full-control",
	})
	store = objects.Writing(store, objects.WriteOptions{KMSKey: "alias/table", StorageClass: "STANDARD_IA"}.Tagged("pii", ""))
	for location, size := range sizes {
		require.NoError(t, objects.Put(t.Context(), store, location, make([]byte, size)))
		require.Subset(t, rules.Created()[location], http.Header{
			"X-Amz-Server-Side-Encryption":                {"aws:kms:dsse"},
			"X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id": {"alias/table"},
			"X-Amz-Tagging":                               {"cost%20centre=R%26D%20%2B%20ops&pii="},
			"X-Amz-Storage-Class":                         {"STANDARD_IA"},
			"X-Amz-Acl":                                   {"bucket-owner-full-control"},
		})
	}
}

func TestWhatCannotBeHonouredIsNotWritten(t *testing.T) {
	rules := &embedded.Rules{}
	for property, options := range map[string]objects.WriteOptions{"s3.sse.type": {SSE: "custom"}, "s3.write.storage-class": {StorageClass: "GLACIER"}} {
		err := objects.Put(t.Context(), objects.Writing(ruled(t, rules, nil), options), "s3://lake/key", nil)
		require.ErrorContains(t, err, property)
		require.ErrorAs(t, err, new(job.Refusal))
	}
	require.Empty(t, rules.Created())

	denying := script(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
	})
	err := objects.Put(t.Context(), objects.Writing(denying.Store, objects.WriteOptions{SSE: "kms", KMSKey: "alias/t"}), "s3://lake/key", nil)
	require.ErrorContains(t, err, "s3.sse.key=alias/t")
	require.Equal(t, []string{"aws:kms"}, denying.sent("X-Amz-Server-Side-Encryption"), "it is not tried without")
}

func TestABucketThatDemandsAChecksumGetsOne(t *testing.T) {
	for location, size := range sizes {
		store := ruled(t, &embedded.Rules{ObjectLock: true, NoChecksums: true}, nil)
		require.NoError(t, objects.Put(t.Context(), store, location, make([]byte, size)))
		stored, err := store.Size(t.Context(), location)
		require.NoError(t, err)
		require.EqualValues(t, size, stored)

		ctx, meter := usage.Start(t.Context())
		require.NoError(t, objects.Put(ctx, store, "s3://lake/next", []byte("x")))
		require.EqualValues(t, 1, meter.Read(0).Writes, "the demand is remembered")
	}
	rules := &embedded.Rules{}
	require.NoError(t, objects.Put(t.Context(), ruled(t, rules, map[string]string{"s3.checksum-enabled": "true"}), "s3://lake/key", []byte("x")))
	require.Equal(t, "ndTkYSaMgDT1yFZOFVxnpg==", rules.Created()["s3://lake/key"].Get("Content-MD5"))
}

func TestArchivedAndLockedObjectsAreToldFromFailures(t *testing.T) {
	const key = "s3://lake/key"
	for _, archive := range []string{"GLACIER", "DEEP_ARCHIVE", "ARCHIVE_ACCESS", "DEEP_ARCHIVE_ACCESS"} {
		_, err := ruled(t, &embedded.Rules{Archived: map[string]string{key: archive}}, nil).Get(t.Context(), key)
		require.ErrorIs(t, err, objects.ErrArchived)
		require.EqualError(t, err, "read s3://lake/key: the file is archived in "+archive)
	}
	store := ruled(t, &embedded.Rules{Locked: map[string]bool{key: true}}, nil)
	require.ErrorIs(t, store.Delete(t.Context(), key), objects.ErrLocked)

	denying := script(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>AccessDenied</Code><Message>not authorized on lake/retention/key</Message></Error>", http.StatusForbidden)
	})
	require.NotErrorIs(t, denying.Delete(t.Context(), key), objects.ErrLocked)
}
