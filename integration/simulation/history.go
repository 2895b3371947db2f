// Package simulation runs sinter's handlers against random writers and random faults, on a clock and in
// an order that a seed decides, and has an oracle judge every step. docs/simulation.md says what it models.
package simulation

import (
	"io"
	"log"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/zeebo/xxh3"

	"sinter/integration/simulation/format"
	"sinter/integration/simulation/memory"
	"sinter/integration/simulation/oracle"
	"sinter/integration/simulation/writers"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/policy"
	"sinter/shared/rewrite"
)

// Outcome is how a history went.
type Outcome struct {
	// Failure is the first invariant that was broken, or nil.
	Failure error
	// Digest stands for every call, in order, with its fault.
	Digest uint64
	Tally  Tally
}

// world is everything in one history. One goroutine at a time has a turn, and only that one changes it.
type world struct {
	random  *rand.Rand
	store   *memory.Store
	state   *memory.State
	queues  memory.Queue
	catalog *memory.Catalog
	// ledger is the state without turns or faults, for the simulation's own use.
	ledger ledger.Ledger
	oracle *oracle.Oracle
	names  []names.Table
	tables map[names.Table]*lakeTable

	weather
	// lasting is when a store stops being throttled, or a disk full.
	lasting map[fault]time.Time
	// intrusions is how many more writers may get in a handler's way.
	intrusions int
	// intruder is what those commit in a scene, and is otherwise nil.
	intruder *writers.Kind
	// undos is how many more removals a person may take back.
	undos int
	// calmSince is when the faults and the writers stopped, and atRest is set while an erasure is tried after that.
	calmSince time.Time
	atRest    bool

	actors                  []*actor
	current                 *actor
	agenda                  []appointment
	spawned, steps, commits int
	// landed has sinter's snapshots by their job.
	landed map[string][]landing
	// authors has the invocation that wrote each of sinter's Parquet files.
	authors map[string]*actor

	trace   io.Writer
	digest  xxh3.Hasher
	tally   Tally
	failure error
}

// weather is what makes one history unlike another. Each leaves out some faults, so that the rest get further.
type weather struct {
	hazards           []hazard
	skewed, deadlines bool
	// mergesDeletes makes position deletes pile up, under a policy that merges them. Chance alone seldom does.
	mergesDeletes bool
	// moves changes the partition spec in each burst, under a policy that moves the old files.
	moves bool
	// proves has the store report the checksum of each new file, which is then not read back.
	proves bool
	// limits and style decide which paths rows take through the engine.
	limits rewrite.Limits
	style  writers.Style
	// These are the chances that a step goes to another actor, that it takes a second, and that a turn is cut short.
	switching, ticking, hurried float64
}

// Run plays the history of a seed. trace may be nil.
func Run(t *testing.T, seed uint64, trace io.Writer) Outcome {
	return play(t, seed, trace, func(w *world) {
		w.storm()
		w.converge()
	})
}

func play(t *testing.T, seed uint64, trace io.Writer, script func(*world)) (outcome Outcome) {
	if err := startZstd(); err != nil {
		return Outcome{Failure: err}
	}
	format.ForgetDecoders()
	synctest.Test(t, func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, seed)
		w := newWorld(seed, trace)
		script(w)
		for _, a := range w.actors {
			a.kill()
		}
		time.Sleep(time.Minute) // for those that are asleep
		w.tally["steps"] = w.steps
		outcome = Outcome{w.failure, w.digest.Sum64(), w.tally}
	})
	return outcome
}

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), store: memory.NewStore(), state: memory.NewState(), trace: trace,
		tables: map[names.Table]*lakeTable{}, lasting: map[fault]time.Time{}, landed: map[string][]landing{}, tally: Tally{},
		authors: map[string]*actor{},
	}
	w.ledger, w.catalog = ledger.New(w.state), memory.NewCatalog(w.store)
	w.catalog.Rebases, w.store.PageSize = w.chance(0.5), pick(w.random, 10, 1000)
	w.weather = weather{
		skewed: w.chance(0.4), deadlines: w.chance(0.5), mergesDeletes: w.chance(0.12), moves: w.chance(0.25), proves: seed%2 == 0,
		switching: pick(w.random, 0.02, 0.1, 0.5), ticking: pick(w.random, 0.01, 0.05), hurried: pick(w.random, 0, 0, 0.5),
		limits: w.drawLimits(), style: w.drawStyle(),
	}
	for len(w.hazards) == 0 {
		w.hazards = slices.DeleteFunc(slices.Clone(hazards), func(hazard) bool { return w.chance(0.4) })
	}
	for i := range w.hazards { // and has a few of them far more often
		w.hazards[i].rate *= pick(w.random, 1.0, 1, 1, 1, 4)
	}
	promises := oracle.Promises{
		RetainLast: 1 + w.random.IntN(3), SnapshotAge: pick(w.random, 0, 0, 24*time.Hour), Grace: pick(w.random, 0, 15*time.Minute, time.Hour),
		OrphanAge: 24 * time.Hour, RowDays: pick(w.random, 0, 0, writers.RowDays), DayField: writers.DayField, Skew: time.Second,
	}
	if w.skewed {
		promises.Skew += maxSkew
		w.store.Skew = pick(w.random, -maxSkew, maxSkew)
	}
	if w.chance(0.25) {
		w.undos = mostUndos
		promises.RowDays = pick(w.random, 0, writers.RowDays, writers.RowDays)
	}
	w.oracle = oracle.New(w.store.Peek, promises)
	w.oracle.Rebases = w.catalog.Rebases
	w.names = []names.Table{"db.orders"}
	if w.chance(0.1) {
		w.names = append(w.names, "db.orders_2")
	}
	w.trail("%+v, rebasing catalog: %t, %+v", promises, w.catalog.Rebases, w.weather)
	return w
}

// storm has bursts of commits, with pauses between them that are long enough for every timer of sinter's.
func (w *world) storm() {
	w.setPolicy(w.promisedPolicy())
	w.setPolicy(w.randomPolicy())
	w.setPolicy(map[policy.Key]string{policy.DeleteEnable: "disable"}) // a new table has nothing to clean up
	for _, name := range w.names {
		w.fail(w.create(name, lakeBucket+"db/"+name.Parts()[1]))
		w.write(name, writers.Append)
	}
	var at time.Duration
	for burst := range 2 + w.random.IntN(2) {
		w.later(at, func() { w.intrusions = 4 })
		if burst == 1 {
			w.later(at, func() { w.setPolicy(map[policy.Key]string{policy.DeleteEnable: "enable"}) })
		}
		for range 2 + w.random.IntN(4) {
			at += pick(w.random, 0, time.Second, time.Second, time.Second, 12*time.Second)
			w.later(at, func() {
				name := pick(w.random, w.names...)
				w.write(name, w.tables[name].writer.Choose())
			})
		}
		if w.moves {
			w.later(at+time.Second, func() { w.write(pick(w.random, w.names...), writers.EvolveSpec) })
			w.later(at+pick(w.random, 2*time.Second, 12*time.Second), w.submitMove)
		}
		if w.chance(0.06) { // chance alone seldom has a task meet a branch
			w.later(at+time.Second, func() { w.write(w.names[0], writers.Branch) })
			w.later(at+3*time.Second, w.submit)
		}
		if w.chance(0.6) {
			w.later(at+pick(w.random, 0, 11*time.Second), w.operate)
		}
		pause := pick(w.random, 15*time.Second, 3*time.Minute, 10*time.Minute, 70*time.Minute, 26*time.Hour)
		for _, tick := range []time.Duration{2 * time.Minute, 8 * time.Minute, pause - 5*time.Second} {
			if tick < pause {
				w.later(at+tick, w.sweep)
			}
		}
		at += pause
	}
	if w.undos > 0 {
		at = w.planRemovals(at)
	}
	w.planNeighbour(at)
	// Jobs that are under way at this point must end by themselves.
	w.later(at, w.calm)
	w.run()
}

// calm stops the faults, and the writers that get in a handler's way.
func (w *world) calm() {
	w.hazards = nil
	w.skewed = false
	w.hurried = 0
	w.intrusions = 0
}

// fail ends the history, if err is not nil.
func (w *world) fail(err error) {
	if w.failure == nil {
		w.failure = err
	}
}

// trail adds a remark to the trace. It is not part of the digest.
func (w *world) trail(format string, args ...any) {
	if w.trace != nil {
		log.New(w.trace, "    ", 0).Printf(format, args...)
	}
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }
