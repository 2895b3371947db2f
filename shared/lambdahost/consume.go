package lambdahost

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"sinter/shared/queue"
)

// deadlineMargin is the time that a handler is left to record that it ran out of time.
const deadlineMargin = 10 * time.Second

// Event is a batch from SQS or, for the sweep, a tick of its schedule.
type Event struct {
	events.SQSEvent
	DetailType string `json:"detail-type"`
}

// Consume returns the Lambda handler for a queue. A message that fails is
// reported alone, and comes back after a short delay rather than the queue's long one.
func (h Host) Consume(from queue.Name, handle queue.Handler) func(context.Context, Event) (events.SQSEventResponse, error) {
	return func(ctx context.Context, event Event) (response events.SQSEventResponse, err error) {
		working := ctx
		if deadline, ok := ctx.Deadline(); ok {
			var cancel context.CancelFunc
			working, cancel = context.WithDeadline(ctx, deadline.Add(-deadlineMargin))
			defer cancel()
		}
		if from == queue.Sweep && event.DetailType == "Scheduled Event" {
			return response, handle(working, queue.Message{})
		}
		if len(event.Records) == 0 {
			return response, errors.New("malformed event: it has no SQS records; see the samples in events/")
		}
		for _, record := range event.Records {
			count, _ := strconv.Atoi(record.Attributes["ApproximateReceiveCount"])
			delivery := queue.Delivery{Queue: from, Body: record.Body, Receipt: record.ReceiptHandle, Count: count}
			if err := delivery.Handle(working, handle); err != nil {
				h.ReportFailure(delivery, errors.Join(err, h.queues.Retry(ctx, delivery, delivery.RetryDelay())))
				response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: record.MessageId})
			}
		}
		return response, nil
	}
}
