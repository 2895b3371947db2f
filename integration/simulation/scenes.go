package simulation

import (
	"io"
	"testing"

	"sinter/integration/simulation/writers"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/policy"
)

// Scene is a short history that arranges a coincidence which random ones seldom have.
type Scene struct {
	Name string
	// before and after are the commits around sinter's task, and intruder is those that may get in its way.
	before, after []writers.Kind
	intruder      writers.Kind
	task          job.Kind
	options       map[string]string
	// hazards are the only faults that the task meets.
	hazards []hazard
}

// Scenes lists them all.
var Scenes = []Scene{
	{
		Name:     "DeleteByADroppedKey",
		before:   []writers.Kind{writers.Append, writers.Append, writers.DropColumn},
		task:     job.Compaction,
		options:  map[string]string{"rewrite-all": "true"},
		intruder: writers.DeleteByEquality,
	},
	{
		Name:     "RewriteOvertakenByAConversion",
		before:   []writers.Kind{writers.Append, writers.Upsert, writers.Upsert},
		task:     convert,
		intruder: writers.Append,
		after:    []writers.Kind{writers.Rewrite},
	},
	{
		Name:     "ShortManifestList",
		before:   []writers.Kind{writers.Append, writers.Append, writers.Append},
		task:     job.Compaction,
		options:  map[string]string{"rewrite-all": "true"},
		intruder: writers.Append,
		hazards:  []hazard{{shortRead, 0.6, []op{opRead}, []string{"-list.avro"}}},
	},
}

// Run plays the scene with the rows and the timing of a seed. trace may be nil.
func (s Scene) Run(t *testing.T, seed uint64, trace io.Writer) Outcome {
	return play(t, seed, trace, func(w *world) {
		w.calm()
		w.setPolicy(w.promisedPolicy())
		w.setPolicy(map[policy.Key]string{policy.WrittenEnable: "disable"})
		w.names = w.names[:1]
		name := w.names[0]
		w.fail(w.create(name, lakeBucket+"db/orders"))
		w.writeInTurn(s.before)

		w.intrusions, w.intruder = 2, &s.intruder
		w.hazards = s.hazards
		w.send(name, s.task, ledger.Submission{Trigger: "console", TableUUID: w.tables[name].UUID, Order: job.Order{Options: s.options}})
		w.run()
		w.writeInTurn(s.after)
	})
}

func (w *world) writeInTurn(kinds []writers.Kind) {
	for _, kind := range kinds {
		w.write(w.names[0], kind)
		w.run()
	}
}
