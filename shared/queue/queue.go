// Package queue is the interface to the queues between the handlers. Delivery
// is at least once and in any order.
package queue

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"sinter/shared/names"
	"sinter/shared/versioned"
)

// Name is a queue, named for the function that reads it.
type Name string

// The queues.
const (
	Sweep        Name = "sweep"
	Evaluate     Name = "evaluate"
	Compact      Name = "compact"
	CompactLarge Name = "compact-large"
	Commit       Name = "commit"
	Expire       Name = "expire"
	Orphans      Name = "orphans"
	Purge        Name = "purge"
)

// Dead holds the messages that were given up on. No function reads it.
const Dead Name = "dead"

// Names lists every queue that a function reads.
var Names = []Name{Sweep, Evaluate, Compact, CompactLarge, Commit, Expire, Orphans, Purge}

const (
	// MaxDelay is SQS's limit. Longer waits live in the state store.
	MaxDelay = 15 * time.Minute
	// MaxDeliveries is how often a message is tried before it becomes a dead letter.
	MaxDeliveries = 5
)

// Message asks for one step of work. It carries ids, never a plan.
type Message struct {
	Table names.Table `json:"table,omitempty"`
	// Trigger is what asked for an evaluation.
	Trigger string `json:"trigger,omitempty"`
	Job     string `json:"job,omitempty"`
	Chunk   int    `json:"chunk,omitempty"`
	// Database and Table are where a sweep that was cut short continues.
	Database names.Database `json:"database,omitempty"`
	// Queue is where a dead letter came from.
	Queue Name `json:"queue,omitempty"`
}

// Encode returns the body of a message.
func Encode(m Message) (string, error) {
	body, err := versioned.Marshal(m)
	return string(body), err
}

// Decode reads the body of a message.
func Decode(body string) (Message, error) {
	m, err := versioned.Unmarshal[Message]([]byte(body))
	if err != nil {
		return m, fmt.Errorf("malformed queue message %.200q: %w", body, err)
	}
	return m, nil
}

// Delivery is one attempt at a message.
type Delivery struct {
	Queue   Name
	Body    string
	Receipt string
	// Count is 1 the first time.
	Count int
}

// RetryDelay is the wait after a failed delivery.
func (d Delivery) RetryDelay() time.Duration {
	return 5 * time.Second << (2 * min(max(d.Count-1, 0), 3))
}

// ErrPanic means that a handler panicked.
var ErrPanic = errors.New("internal error")

// Handler does the work that a message asks for. After an error the message is delivered again.
type Handler func(ctx context.Context, m Message) error

// Handle decodes a delivery and runs the handler. A panic fails that message alone.
func (d Delivery) Handle(ctx context.Context, handle Handler) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	m, err := Decode(d.Body)
	if err != nil {
		return err
	}
	return handle(ctx, m)
}

// Describe names the operation and the queue in an adapter's error. It returns nil for nil.
func Describe(operation string, name Name, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s the %s queue: %w", operation, name, err)
}

// Sender is the part of a queue that handlers use.
type Sender interface {
	// Send delivers m no sooner than delay, which is at most MaxDelay.
	Send(ctx context.Context, to Name, m Message, delay time.Duration) error
}

// Queue is the whole interface, as a host uses it. Its errors name the operation and the queue, so callers need not.
type Queue interface {
	Sender
	// Receive returns a message that is due, or nil, and hides it for a while.
	Receive(ctx context.Context, from Name, hide time.Duration) (*Delivery, error)
	// Done removes a delivered message.
	Done(ctx context.Context, d Delivery) error
	// Retry shows a delivered message again after delay.
	Retry(ctx context.Context, d Delivery, delay time.Duration) error
}
