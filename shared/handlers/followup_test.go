package handlers_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/ledger"
	"sinter/shared/queue"
)

func TestAnOldDecisionOfARunningTaskBringsNoFurtherEvaluation(t *testing.T) {
	for next, sent := range map[time.Duration]int{-time.Minute: 0, time.Minute: 1} {
		r := newRig(t)
		orders := r.create("db.orders", nil)
		r.sweep()
		r.claim(orders.Name) // as a submitted job does, which leaves the decision as it was
		must(r.Ledger.Table(orders.Name).Update(r.ctx, func(t *ledger.Table) error {
			t.Compaction.Decision.Next = r.now.Add(next)
			return nil
		}))

		require.NoError(t, r.handler(queue.Evaluate)(r.ctx, queue.Message{Table: orders.Name}))
		require.Len(t, r.pending, sent, "a decision for %s from now", next)
	}
}
