package job

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/queue"
)

func TestAJobWhoseEveryAttemptDiesEndsWithEachInputInOneDeadLetter(t *testing.T) {
	r := newRig(t, 1, 8)
	r.Kind, r.Chunks[0].Before.Count = Compaction, 5000
	sent, buried := map[queue.Name]int{}, make([]int, 5000)
	for r.Status == Running {
		for _, send := range r.Advance(r.now, nil) {
			c := &r.Chunks[send.Message.Chunk]
			sent[send.To]++
			if send.To != queue.Dead {
				require.True(t, c.Claim("w", r.now))
				continue
			}
			for i := c.Part.From; i < c.Part.To; i++ {
				buried[i]++
			}
		}
		r.now = r.now.Add(Lease)
	}
	require.Equal(t, Failed, r.Status)
	require.Equal(t, map[queue.Name]int{queue.Compact: 1, queue.CompactLarge: MaxSplits + 2*(MaxSplits+1), queue.Dead: MaxSplits + 1}, sent)
	for _, times := range buried {
		require.Equal(t, 1, times)
	}
}

func TestOnlyChunksThatRewriteFilesChangeWorkers(t *testing.T) {
	r := newRig(t, 1, 1)
	r.Kind, r.Workers = Orphans, queue.Orphans
	for range maxAttempts {
		require.Equal(t, queue.Orphans, r.Advance(r.now, nil)[0].To)
		r.Chunks[0].Claim("w", r.now)
		r.now = r.now.Add(Lease)
	}
	require.Empty(t, r.advance())
	require.Equal(t, []string{string(Vanished)}, r.Notes())
}
