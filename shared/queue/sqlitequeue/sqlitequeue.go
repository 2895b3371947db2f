// Package sqlitequeue keeps the queues in SQLite.
package sqlitequeue

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"sinter/shared/queue"
)

// A message delivered queue.MaxDeliveries times stays in the table as a dead letter.
const schema = `
CREATE TABLE IF NOT EXISTS messages (
	id         INTEGER PRIMARY KEY,
	queue      TEXT NOT NULL,
	body       TEXT NOT NULL,
	visible_ms INTEGER NOT NULL,
	deliveries INTEGER NOT NULL DEFAULT 0,
	receipt    TEXT UNIQUE
);
CREATE INDEX IF NOT EXISTS messages_by_time ON messages (queue, visible_ms)`

// Queue implements queue.Queue.
type Queue struct {
	db  *sql.DB
	now func() time.Time
}

// New returns the queues in db, creating their table if needed.
func New(ctx context.Context, db *sql.DB, now func() time.Time) (*Queue, error) {
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return nil, fmt.Errorf("prepare the queue: %w", err)
	}
	return &Queue{db: db, now: now}, nil
}

// Send implements queue.Queue.
func (q *Queue) Send(ctx context.Context, to queue.Name, m queue.Message, delay time.Duration) error {
	body, err := queue.Addressed(to, m)
	if err != nil {
		return queue.Describe("send to", to, err)
	}
	_, err = q.db.ExecContext(ctx, "INSERT INTO messages (queue, body, visible_ms) VALUES (?, ?, ?)", to, body, q.after(delay))
	return queue.Describe("send to", to, err)
}

// Receive implements queue.Queue.
func (q *Queue) Receive(ctx context.Context, from queue.Name, hide time.Duration) (*queue.Delivery, error) {
	d := queue.Delivery{Queue: from, Receipt: rand.Text()}
	which := "queue = ? AND visible_ms <= ? AND deliveries < ?"
	if from == queue.Dead {
		which = "(queue = ?3 OR deliveries >= ?5) AND visible_ms <= ?4"
	}
	err := q.db.QueryRowContext(ctx, `
		UPDATE messages SET visible_ms = ?, deliveries = deliveries + 1, receipt = ?
		WHERE id = (SELECT id FROM messages WHERE `+which+` ORDER BY visible_ms, id LIMIT 1)
		RETURNING body, deliveries`,
		q.after(hide), d.Receipt, from, q.after(0), queue.MaxDeliveries).Scan(&d.Body, &d.Count)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, queue.Describe("receive from", from, err)
	}
	return &d, nil
}

// Done implements queue.Queue.
func (q *Queue) Done(ctx context.Context, d queue.Delivery) error {
	_, err := q.db.ExecContext(ctx, "DELETE FROM messages WHERE receipt = ?", d.Receipt)
	return queue.Describe("remove a message from", d.Queue, err)
}

// Retry implements queue.Queue.
func (q *Queue) Retry(ctx context.Context, d queue.Delivery, delay time.Duration) error {
	_, err := q.db.ExecContext(ctx, "UPDATE messages SET visible_ms = ? WHERE receipt = ?", q.after(delay), d.Receipt)
	return queue.Describe("hand a message back to", d.Queue, err)
}

// Reclaim shows the messages that a killed process had taken. Only the one consumer may call it, before it starts.
func (q *Queue) Reclaim(ctx context.Context) error {
	_, err := q.db.ExecContext(ctx, "UPDATE messages SET visible_ms = min(visible_ms, ?) WHERE receipt IS NOT NULL", q.after(0))
	if err != nil {
		return fmt.Errorf("reclaim the messages of the queues: %w", err)
	}
	return nil
}

// DropDead removes the dead letters that have been kept long enough.
func (q *Queue) DropDead(ctx context.Context) error {
	_, err := q.db.ExecContext(ctx, "DELETE FROM messages WHERE (queue = ? OR deliveries >= ?) AND visible_ms < ?",
		queue.Dead, queue.MaxDeliveries, q.after(-queue.KeepDead))
	if err != nil {
		return fmt.Errorf("delete the old dead letters: %w", err)
	}
	return nil
}

func (q *Queue) after(delay time.Duration) int64 { return q.now().Add(delay).UnixMilli() }
