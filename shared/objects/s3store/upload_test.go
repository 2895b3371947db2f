package s3store_test

import (
	"context"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/objects/anystore"
	"sinter/shared/objects/s3store"
)

func TestAPanicWhileAPartIsSentFailsTheUpload(t *testing.T) {
	store, err := anystore.S3(anystore.New(onPremises(t)))
	require.NoError(t, err)
	store = store.SignedBy(func(_ context.Context, r s3store.Unsigned) (s3store.Signature, error) {
		if r.Method == http.MethodPut {
			panic("broken signer")
		}
		address, err := url.Parse(r.URL)
		return s3store.Signature{URL: address}, err
	})

	err = objects.Put(t.Context(), store, "s3://lake/large", twoParts)

	require.ErrorAs(t, err, new(job.Crash))
	require.ErrorContains(t, err, "s3://lake/large: it crashed (broken signer)")
	requireNoUploads(t, store)
}
