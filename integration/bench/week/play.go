package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// clock is the simulated time, and what is to happen next.
type clock struct {
	now    time.Time
	agenda []appointment
}

type appointment struct {
	at time.Time
	do func() error
}

func (c *clock) after(delay time.Duration, do func() error) {
	at := c.now.Add(delay)
	i := slices.IndexFunc(c.agenda, func(a appointment) bool { return a.at.After(at) })
	if i < 0 {
		i = len(c.agenda)
	}
	c.agenda = slices.Insert(c.agenda, i, appointment{at, do})
}

func (c *clock) every(first, interval time.Duration, do func() error) {
	c.after(first, func() error {
		c.every(interval, interval, do)
		return do()
	})
}

func (c *clock) runFor(length time.Duration) error {
	for end := c.now.Add(length); c.agenda[0].at.Before(end); {
		next := c.agenda[0]
		c.agenda = c.agenda[1:]
		c.now = next.at
		if err := next.do(); err != nil {
			return err
		}
	}
	return nil
}

// play runs one workload under one rule.
func play(ctx context.Context, w workload, r rule, length time.Duration) (*figures, error) {
	// Iceberg refuses a snapshot that is older than the table, which the real clock dates.
	c := &clock{now: time.Now().Truncate(day).Add(2 * day)}
	l, err := newLake(ctx, c, w)
	if err != nil {
		return nil, err
	}
	f := &figures{}
	writer := newWriter(ctx, l, w, f)
	if err := writer.start(); err != nil {
		return nil, err
	}
	metered := &meteredStore{Store: l.store, figures: f}
	if r.policy == nil {
		spark{ctx, l.seenThrough(metered), f}.start()
	} else if err := startSinter(ctx, l.seenThrough(metered), r, f); err != nil {
		return nil, err
	}
	c.every(time.Second/2, 20*time.Second, func() error {
		f.sample(l.head, c.now)
		return nil
	})
	if err := c.runFor(length); err != nil {
		return nil, err
	}
	rows, err := l.countRows(ctx)
	if err == nil && rows != writer.rows {
		err = fmt.Errorf("the table has %d rows, and should have %d", rows, writer.rows)
	}
	return f, err
}
