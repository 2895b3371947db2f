package sqsqueue

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"sinter/shared/queue"
)

// Create makes the queues PREFIX-sweep and so on, unless they exist, and returns their URLs.
func Create(ctx context.Context, cfg aws.Config, prefix string) (map[queue.Name]string, error) {
	client := sqs.NewFromConfig(cfg)
	urls := map[queue.Name]string{}
	create := func(name queue.Name, attributes map[string]string) error {
		out, err := client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: aws.String(prefix + "-" + string(name)), Attributes: attributes})
		if err != nil {
			return queue.Describe("create", name, err)
		}
		urls[name] = aws.ToString(out.QueueUrl)
		return nil
	}
	if err := create(queue.Dead, map[string]string{"MessageRetentionPeriod": fmt.Sprint(seconds(queue.KeepDead))}); err != nil {
		return nil, err
	}
	const arn = types.QueueAttributeNameQueueArn
	dead, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: aws.String(urls[queue.Dead]), AttributeNames: []types.QueueAttributeName{arn}})
	if err != nil {
		return nil, queue.Describe("read the ARN of", queue.Dead, err)
	}
	redrive := fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":"%d"}`, dead.Attributes[string(arn)], queue.MaxDeliveries)
	for _, name := range queue.Names {
		if err := create(name, map[string]string{"RedrivePolicy": redrive}); err != nil {
			return nil, err
		}
	}
	return urls, nil
}
