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
func EachDead(ctx context.Context, q Queue, limit int, visit func(Delivery) bool) (err error) {
	var kept []Delivery
	for seen := 0; seen < limit && err == nil; seen++ {
		var d *Delivery
		d, err = q.Receive(ctx, Dead, 10*time.Minute)
		if d == nil {
			break
		} else if visit(*d) {
			err = q.Done(ctx, *d)
		} else {
			kept = append(kept, *d)
		}
	}
	for _, d := range kept {
		err = errors.Join(err, q.Retry(context.WithoutCancel(ctx), d, 0))
	}
	return err
}
