package lambdahost

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/require"

	"sinter/shared/flow"
	"sinter/shared/queue"
)

// retries notes the delay of each message that is put back, by its receipt.
type retries struct {
	queue.Queue
	delays map[string]time.Duration
}

func (r retries) Retry(ctx context.Context, d queue.Delivery, delay time.Duration) error {
	if ctx.Err() == nil {
		r.delays[d.Receipt] = delay
	}
	return ctx.Err()
}

func newHost() (Host, retries) {
	queues := retries{delays: map[string]time.Duration{}}
	return Host{Flow: flow.Flow{Log: slog.New(slog.DiscardHandler)}, queues: queues}, queues
}

func message(t *testing.T, id, deliveries string) events.SQSMessage {
	body, err := queue.Encode(queue.Message{Job: id})
	require.NoError(t, err)
	return events.SQSMessage{MessageId: id, ReceiptHandle: id, Body: body, Attributes: map[string]string{"ApproximateReceiveCount": deliveries}}
}

func batch(records ...events.SQSMessage) Event {
	return Event{SQSEvent: events.SQSEvent{Records: records}}
}

func TestConsume(t *testing.T) {
	type delays = map[string]time.Duration
	good := message(t, "good", "1")
	tick := Event{DetailType: "Scheduled Event"}
	for _, c := range []struct {
		name    string
		from    queue.Name
		event   Event
		handled []string
		retried delays
		err     string
	}{
		{name: "a batch is handled in order", event: batch(good, message(t, "next", "1")), handled: []string{"good", "next"}},
		{name: "a failure is reported alone", event: batch(message(t, "fails", "1"), good), handled: []string{"fails", "good"}, retried: delays{"fails": 5 * time.Second}},
		{name: "and waits longer each time", event: batch(message(t, "fails", "3")), handled: []string{"fails"}, retried: delays{"fails": 80 * time.Second}},
		{name: "so is a panic", event: batch(message(t, "panics", ""), good), handled: []string{"panics", "good"}, retried: delays{"panics": 5 * time.Second}},
		{
			name:  "and a body that is no message",
			event: batch(events.SQSMessage{MessageId: "junk", ReceiptHandle: "junk", Body: "{"}, good), handled: []string{"good"}, retried: delays{"junk": 5 * time.Second},
		},
		{name: "the schedule starts a sweep", from: queue.Sweep, event: tick, handled: []string{""}},
		{name: "and nothing else", from: queue.Purge, event: tick, err: "no SQS records"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h, queues := newHost()
			var handled []string
			response, err := h.Consume(c.from, func(_ context.Context, m queue.Message) error {
				handled = append(handled, m.Job)
				switch m.Job {
				case "fails":
					return errors.New("outage")
				case "panics":
					panic("bug")
				}
				return nil
			})(t.Context(), c.event)

			if c.err != "" {
				require.ErrorContains(t, err, c.err)
			} else {
				require.NoError(t, err)
			}
			require.Equal(t, c.handled, handled)
			require.Len(t, response.BatchItemFailures, len(c.retried))
			for _, failure := range response.BatchItemFailures {
				require.Contains(t, c.retried, failure.ItemIdentifier)
				require.Equal(t, c.retried[failure.ItemIdentifier], queues.delays[failure.ItemIdentifier])
			}
		})
	}
}

func TestAHandlerRunsOutOfTimeWhileItsMessageCanStillBePutBack(t *testing.T) {
	h, queues := newHost()
	ctx, cancel := context.WithTimeout(t.Context(), deadlineMargin)
	defer cancel()
	outOfTime := func(ctx context.Context, _ queue.Message) error { return ctx.Err() }

	response, err := h.Consume(queue.Compact, outOfTime)(ctx, batch(message(t, "slow", "1")))
	require.NoError(t, err)
	require.Len(t, response.BatchItemFailures, 1)
	require.Contains(t, queues.delays, "slow")
}
