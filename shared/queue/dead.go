package queue

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// KeepDead is how long a dead letter is kept: SQS's limit.
const KeepDead = 14 * 24 * time.Hour

// Addressed returns the body of a message that says which queue it is for, so that a dead letter can find its way back.
func Addressed(to Name, m Message) (string, error) {
	m.Queue = cmp.Or(m.Queue, to)
	return Encode(m)
}

// EachDead passes up to limit dead letters to visit. It removes those for which visit returns true, and hands back the rest.
func EachDead(ctx context.Context, q Queue, limit int, visit func(Delivery) bool) error {
	kept, err := visitDead(ctx, q, limit, visit)
	for _, d := range kept {
		err = errors.Join(err, q.Retry(context.WithoutCancel(ctx), d, 0))
	}
	return err
}

// visitDead returns the dead letters that stay, even with an error. They are hidden until they are handed back.
func visitDead(ctx context.Context, q Queue, limit int, visit func(Delivery) bool) (kept []Delivery, _ error) {
	for range limit {
		d, err := q.Receive(ctx, Dead, 10*time.Minute)
		if err != nil || d == nil {
			return kept, err
		}
		if !visit(*d) {
			kept = append(kept, *d)
			continue
		}
		if err := q.Done(ctx, *d); err != nil {
			return kept, err
		}
	}
	return kept, nil
}
