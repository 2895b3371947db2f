// Package awsmock creates sinter's table and queues on a local mock of
// DynamoDB and SQS, for tests.
package awsmock

import (
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"

	"sinter/shared/queue"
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
	cfg, name := Config(endpoint), "state-"+rand.Text()
	_, err := dynamodb.NewFromConfig(cfg).CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName: &name, BillingMode: types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: aws.String("pk"), AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: aws.String("sk"), AttributeType: types.ScalarAttributeTypeS},
		},
		KeySchema: []types.KeySchemaElement{
			{AttributeName: aws.String("pk"), KeyType: types.KeyTypeHash},
			{AttributeName: aws.String("sk"), KeyType: types.KeyTypeRange},
		},
	})
	require.NoError(t, err)
	return dynamostate.New(cfg, name)
}

// NewQueue creates empty queues with a dead-letter queue.
func NewQueue(t *testing.T, endpoint string) *sqsqueue.Queue {
	cfg, suffix := Config(endpoint), "-"+rand.Text()
	client := sqs.NewFromConfig(cfg)
	create := func(name string, attributes map[string]string) *string {
		out, err := client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: aws.String(name + suffix), Attributes: attributes})
		require.NoError(t, err)
		return out.QueueUrl
	}
	dead, err := client.GetQueueAttributes(t.Context(), &sqs.GetQueueAttributesInput{
		QueueUrl: create("dead", nil), AttributeNames: []sqstypes.QueueAttributeName{sqstypes.QueueAttributeNameQueueArn},
	})
	require.NoError(t, err)
	redrive := fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":"%d"}`, dead.Attributes["QueueArn"], queue.MaxDeliveries)
	urls := map[queue.Name]string{}
	for _, name := range queue.Names {
		urls[name] = *create(string(name), map[string]string{"RedrivePolicy": redrive})
	}
	return sqsqueue.New(cfg, urls)
}
