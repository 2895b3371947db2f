package simulation_test

import (
	"flag"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/integration/simulation"
)

var (
	first     = flag.Uint64("seed", 1, "the first seed")
	histories = flag.Uint64("histories", shortRun, "how many seeds to play")
	trace     = flag.Bool("steps", false, "print every step")
	keepGoing = flag.Bool("keep-going", false, "go on after a history has failed")
)

// shortRun is the least number of histories that must between them exercise all but the rarest cases.
const shortRun = 70

func TestMain(m *testing.M) {
	// The engine sizes its pools by this, and a seed must give the same history on every machine.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(1000) // a history keeps little, and allocates much
	os.Exit(m.Run())
}

func steps() io.Writer {
	if *trace {
		return os.Stdout
	}
	return nil
}

func TestHistories(t *testing.T) {
	total := simulation.Tally{}
	// Any change to the product reshuffles the histories, so a short run goes on until it has met each common case.
	wantsMore := func(played uint64) bool {
		return played < *histories || *histories >= shortRun && played < 10*shortRun && len(total.Missing(false)) > 0
	}
	for seed := *first; wantsMore(seed-*first) && (*keepGoing || !t.Failed()); seed++ {
		outcome := simulation.Run(t, seed, steps())
		total.Add(outcome.Tally)
		if outcome.Failure != nil {
			t.Errorf("seed %d: %v\nreplay it with: make replay SEED=%d", seed, outcome.Failure, seed)
		}
		total["histories"]++
		if total["histories"]%500 == 0 {
			t.Logf("%d histories", total["histories"])
		}
	}
	t.Logf("exercised:\n%s", total)
	if *histories >= shortRun && !t.Failed() {
		require.Empty(t, total.Missing(*histories >= 10*shortRun), "these never happened")
	}
}

func TestScenes(t *testing.T) {
	for _, scene := range simulation.Scenes {
		t.Run(scene.Name, func(t *testing.T) {
			for seed := *first; seed < *first+*histories; seed++ {
				if err := scene.Run(t, seed, steps()).Failure; err != nil {
					t.Fatalf("seed %d: %v\nreplay it with: make replay SEED=%d SCENE=%s", seed, err, seed, scene.Name)
				}
			}
		})
	}
}

func TestASeedGivesTheSameHistory(t *testing.T) {
	seen := map[uint64]bool{}
	for seed := *first; seed < *first+*histories/14; seed++ {
		once, again := simulation.Run(t, seed, nil), simulation.Run(t, seed, nil)
		require.Equal(t, once, again, "seed %d", seed)
		require.False(t, seen[once.Digest], "seed %d repeats another's history", seed)
		seen[once.Digest] = true
	}
}
