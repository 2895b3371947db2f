package memory

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"sinter/shared/queue"
)

// Queue implements queue.Queue. Its zero value is ready to use.
type Queue struct {
	mu       sync.Mutex
	messages []*message
	receipts int
}

type message struct {
	queue.Delivery
	visible time.Time
}

// Send implements queue.Queue.
func (q *Queue) Send(_ context.Context, to queue.Name, m queue.Message, delay time.Duration) error {
	body, err := queue.Addressed(to, m)
	if err != nil {
		return fmt.Errorf("send to %s: %w", to, err)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.messages = append(q.messages, &message{queue.Delivery{Queue: to, Body: body}, time.Now().Add(delay)})
	return nil
}

// Receive implements queue.Queue.
func (q *Queue) Receive(_ context.Context, from queue.Name, hide time.Duration) (*queue.Delivery, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	for _, m := range q.messages {
		if m.Queue != from || m.visible.After(now) {
			continue
		}
		q.receipts++
		m.Count = m.Count + 1
		m.Receipt = strconv.Itoa(q.receipts)
		m.visible = now.Add(hide)
		delivery := m.Delivery
		if m.Count == queue.MaxDeliveries {
			m.Queue = queue.Dead // unless it is done by the time that it shows again
		}
		return &delivery, nil
	}
	return nil, nil
}

// Done implements queue.Queue.
func (q *Queue) Done(_ context.Context, d queue.Delivery) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.messages = slices.DeleteFunc(q.messages, func(m *message) bool { return m.Receipt == d.Receipt })
	return nil
}

// Retry implements queue.Queue.
func (q *Queue) Retry(_ context.Context, d queue.Delivery, delay time.Duration) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range q.messages {
		if m.Receipt == d.Receipt {
			m.visible = time.Now().Add(delay)
		}
	}
	return nil
}

// Next returns where and when the next message that is not dead shows. The name is empty if there is none.
func (q *Queue) Next() (in queue.Name, at time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range q.messages {
		if m.Queue != queue.Dead && (in == "" || m.visible.Before(at)) {
			in, at = m.Queue, m.visible
		}
	}
	return in, at
}
