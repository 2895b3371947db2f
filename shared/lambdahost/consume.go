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
			if !h.deliver(ctx, working, deliveryOf(from, record), handle) {
				failure := events.SQSBatchItemFailure{ItemIdentifier: record.MessageId}
				response.BatchItemFailures = append(response.BatchItemFailures, failure)
			}
		}
		return response, nil
	}
}

func deliveryOf(from queue.Name, record events.SQSMessage) queue.Delivery {
	count, _ := strconv.Atoi(record.Attributes["ApproximateReceiveCount"]) // without it, the first delay applies
	return queue.Delivery{Queue: from, Body: record.Body, Receipt: record.ReceiptHandle, Count: count}
}

// deliver runs the handler under working, and reports whether it succeeded.
// A failure is put back under ctx, which lasts longer.
func (h Host) deliver(ctx, working context.Context, d queue.Delivery, handle queue.Handler) bool {
	err := d.Handle(working, handle)
	if err == nil {
		return true
	}
	retryErr := h.queues.Retry(ctx, d, d.RetryDelay())
	h.ReportFailure(d, errors.Join(err, retryErr))
	return false
}
