package s3store_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/awsconfig"
	"sinter/shared/objects/s3store"
)

func TestConnectingToEventBridgeKeepsEveryOtherDestination(t *testing.T) {
	theirs := []string{
		"<Topic>arn:topic</Topic>", "<Queue>arn:queue</Queue>", "<CloudFunction>arn:function</CloudFunction>", "<Id>mine</Id>", "<Value>logs/</Value>",
	}
	const event = "<Event>s3:ObjectCreated:*</Event>"
	stored, writes := "<NotificationConfiguration><TopicConfiguration>"+theirs[0]+event+theirs[3]+"</TopicConfiguration>"+
		"<QueueConfiguration>"+theirs[1]+event+"<Filter><S3Key><FilterRule><Name>Prefix</Name>"+theirs[4]+"</FilterRule></S3Key></Filter></QueueConfiguration>"+
		"<CloudFunctionConfiguration>"+theirs[2]+event+"</CloudFunctionConfiguration></NotificationConfiguration>", 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPut {
			stored, writes = string(body), writes+1
		} else {
			_, _ = io.WriteString(w, stored)
		}
	}))
	defer server.Close()
	store, err := s3store.Open(t.Context(), s3store.Settings{Account: awsconfig.Account{Endpoint: server.URL, AccessKey: "dummy", SecretKey: "dummy"}})
	require.NoError(t, err)

	for _, first := range []bool{true, false} {
		changed, err := store.Connect(t.Context(), "lake", s3store.EventBridge)
		require.NoError(t, err)
		require.Equal(t, first, changed)
	}
	require.Equal(t, 1, writes)
	for _, part := range theirs {
		require.Contains(t, stored, part)
	}
	targets, err := store.Targets(t.Context(), "lake")
	require.NoError(t, err)
	require.Equal(t, []string{s3store.EventBridge}, targets, "a rule for one prefix does not count")
}
