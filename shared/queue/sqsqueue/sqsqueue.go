// Package sqsqueue keeps the queues in SQS. Their redrive policies make the dead letters.
package sqsqueue

import (
	"context"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"sinter/shared/queue"
)

// Queue implements queue.Queue.
type Queue struct {
	client *sqs.Client
	urls   map[queue.Name]string
}

// New returns the queues at these URLs. It makes no request.
func New(cfg aws.Config, urls map[queue.Name]string) *Queue {
	return &Queue{client: sqs.NewFromConfig(cfg), urls: urls}
}

// Send implements queue.Queue.
func (q *Queue) Send(ctx context.Context, to queue.Name, m queue.Message, delay time.Duration) error {
	body, err := queue.Addressed(to, m)
	if err != nil {
		return queue.Describe("send to", to, err)
	}
	_, err = q.client.SendMessage(ctx, &sqs.SendMessageInput{
		QueueUrl: aws.String(q.urls[to]), MessageBody: &body, DelaySeconds: seconds(min(delay, queue.MaxDelay)),
	})
	return queue.Describe("send to", to, err)
}

// Receive implements queue.Queue.
func (q *Queue) Receive(ctx context.Context, from queue.Name, hide time.Duration) (*queue.Delivery, error) {
	const count = types.MessageSystemAttributeNameApproximateReceiveCount
	var wait int32
	if from == queue.Dead { // without a wait SQS asks only some of its servers, and this queue is asked only once
		wait = 1
	}
	out, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		WaitTimeSeconds: wait,
		QueueUrl:        aws.String(q.urls[from]), MaxNumberOfMessages: 1, VisibilityTimeout: seconds(hide),
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{count},
	})
	if err != nil || len(out.Messages) == 0 {
		return nil, queue.Describe("receive from", from, err)
	}
	m := out.Messages[0]
	n, _ := strconv.Atoi(m.Attributes[string(count)])
	return &queue.Delivery{Queue: from, Body: aws.ToString(m.Body), Receipt: aws.ToString(m.ReceiptHandle), Count: n}, nil
}

// Done implements queue.Queue.
func (q *Queue) Done(ctx context.Context, d queue.Delivery) error {
	_, err := q.client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: aws.String(q.urls[d.Queue]), ReceiptHandle: &d.Receipt})
	return queue.Describe("remove a message from", d.Queue, err)
}

// Retry implements queue.Queue.
func (q *Queue) Retry(ctx context.Context, d queue.Delivery, delay time.Duration) error {
	_, err := q.client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: aws.String(q.urls[d.Queue]), ReceiptHandle: &d.Receipt, VisibilityTimeout: seconds(delay),
	})
	return queue.Describe("hand a message back to", d.Queue, err)
}

// seconds rounds up, so that nothing arrives early.
func seconds(d time.Duration) int32 { return int32((max(d, 0) + time.Second - 1) / time.Second) }
