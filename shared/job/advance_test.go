package job

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/queue"
)

// rig is a job and its clock.
type rig struct {
	Job
	t   *testing.T
	now time.Time
	ids int64
}

func newRig(t *testing.T, chunks, concurrency int) *rig {
	r := &rig{t: t, now: time.Unix(1e9, 0), ids: 1 << 60}
	r.Job = Job{Status: Running, Started: r.now, Workers: queue.Compact, Concurrency: concurrency}
	for range chunks {
		r.Chunks = append(r.Chunks, Chunk{Step: Step{State: Waiting}})
	}
	return r
}

// advance returns the chunks that were sent, with -1 for the commit.
func (r *rig) advance() (sent []int) {
	for _, send := range r.Advance(r.now, func() int64 { r.ids++; return r.ids }) {
		if send.To == queue.Commit {
			send.Message.Chunk = -1
		}
		sent = append(sent, send.Message.Chunk)
	}
	return sent
}

func (r *rig) finish(chunk int) []int {
	require.True(r.t, r.Chunks[chunk].Claim("w", r.now))
	r.Chunks[chunk].State, r.Chunks[chunk].Until = Ready, r.now
	return r.advance()
}

func (r *rig) exhaust(step *Step) {
	for range maxAttempts {
		require.True(r.t, step.Claim("w", r.now))
		step.Fail("boom")
		r.advance()
	}
}

func TestChunksRunWithinTheConcurrencyAndShareOneCommit(t *testing.T) {
	r := newRig(t, 3, 2)
	require.Equal(t, []int{0, 1}, r.advance())
	require.Empty(t, r.advance())
	require.Equal(t, []int{2}, r.finish(1))
	require.Empty(t, r.finish(0))
	require.Equal(t, []int{-1}, r.finish(2))
	require.Equal(t, []int{0, 1, 2}, r.Commit.Chunks)
	r.Settle(nil)
	r.advance()
	require.Equal(t, Succeeded, r.Status)
	require.Equal(t, []string{"1152921504606846977"}, r.Snapshots)
}

func TestADuplicateMessageClaimsNothing(t *testing.T) {
	r := newRig(t, 1, 1)
	r.advance()
	require.True(t, r.Chunks[0].Claim("a", r.now))
	require.False(t, r.Chunks[0].Claim("b", r.now))
	require.True(t, r.Chunks[0].HeldBy("a"))
}

func TestLostMessagesAndDeadWorkersAreSentAgain(t *testing.T) {
	r := newRig(t, 2, 2)
	r.advance()
	r.Chunks[1].Claim("dead", r.now)
	r.now = r.now.Add(Lease)
	require.Equal(t, []int{1}, r.advance())
	require.False(t, r.Chunks[1].HeldBy("dead"))
	r.now = r.now.Add(queueWait - Lease)
	require.Equal(t, []int{0}, r.advance())
}

func TestACommitThatDiedKeepsItsSnapshotID(t *testing.T) {
	r := newRig(t, 1, 1)
	r.advance()
	r.finish(0)
	id := r.Commit.SnapshotID
	r.Commit.Claim("dead", r.now)
	r.now = r.now.Add(2 * MaxAge)
	require.Equal(t, []int{-1}, r.advance())
	require.Equal(t, id, r.Commit.SnapshotID)
}

func TestACommitThatKeepsFailingEndsTheJob(t *testing.T) {
	r := newRig(t, 1, 1)
	r.advance()
	r.finish(0)
	r.exhaust(&r.Commit.Step)
	require.Equal(t, Failed, r.Status)
	require.Equal(t, []string{"boom"}, r.Notes())
}

func TestAFailedChunkHoldsUpNoOtherUnlessProgressIsAllOrNothing(t *testing.T) {
	for allOrNothing, want := range map[bool]Status{false: Partial, true: Failed} {
		r := newRig(t, 2, 2)
		r.AllOrNothing = allOrNothing
		r.advance()
		r.finish(0)
		r.exhaust(&r.Chunks[1].Step)
		if r.Commit != nil {
			r.Settle(nil)
			r.advance()
		}
		require.Equal(t, want, r.Status)
	}
}

func TestPartialProgressCommitsInBatches(t *testing.T) {
	r := newRig(t, 3, 3)
	r.CommitEvery = 2
	r.advance()
	require.Empty(t, r.finish(0))
	require.Equal(t, []int{-1}, r.finish(2))
	require.Empty(t, r.finish(1), "one commit at a time")
	r.Settle(map[int]string{0: "gone", 2: "gone"})
	require.Equal(t, []int{-1}, r.advance())
	r.Settle(map[int]string{1: "gone"})
	r.advance()
	require.Equal(t, Conflict, r.Status)
	require.Empty(t, r.Snapshots)
}

func TestAFinishedChunkDoesNotWaitForeverForASlowOne(t *testing.T) {
	r := newRig(t, 2, 2)
	r.advance()
	r.finish(0)
	r.now = r.now.Add(readyWait + time.Second)
	require.Contains(t, r.advance(), -1)
}

func TestStaleWorkIsNeverCommitted(t *testing.T) {
	r := newRig(t, 1, 1)
	r.advance()
	r.now = r.now.Add(MaxAge + time.Second)
	require.Empty(t, r.finish(0))
	require.Equal(t, Failed, r.Status)
}
