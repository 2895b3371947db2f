// Package awsmock creates sinter's table and queues on a local mock of
// DynamoDB and SQS, for tests.
package awsmock

import (
	"crypto/rand"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/require"

	"sinter/shared/queue/sqsqueue"
	"sinter/shared/state/dynamostate"
)

// Config reaches the mock at endpoint, and reads nothing from the environment.
func Config(endpoint string) aws.Config {
	return aws.Config{
		Region: "us-east-1", BaseEndpoint: &endpoint,
		Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
	}
}

// NewState creates an empty state table.
func NewState(t *testing.T, endpoint string) *dynamostate.Store {
	store := dynamostate.New(Config(endpoint), "state-"+rand.Text())
	require.NoError(t, store.Create(t.Context()))
	return store
}

// NewQueue creates empty queues with a dead-letter queue.
func NewQueue(t *testing.T, endpoint string) *sqsqueue.Queue {
	urls, err := sqsqueue.Create(t.Context(), Config(endpoint), rand.Text())
	require.NoError(t, err)
	return sqsqueue.New(Config(endpoint), urls)
}
