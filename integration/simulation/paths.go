package simulation

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"sinter/integration/simulation/format"
	"sinter/integration/simulation/oracle"
	"sinter/integration/simulation/writers"
	"sinter/shared/job"
	"sinter/shared/policy"
)

// ownFrame starts the zstd frames that sinter writes itself. The library gives a small page a shorter header.
var ownFrame = []byte("\x28\xB5\x2F\xFD\x80")

// orders are the fields of each sort order that policy may name.
var orders = map[string][]int{
	"id": {writers.IDField}, "region, id": {writers.RegionField, writers.IDField}, "day, id": {writers.DayField, writers.IDField},
}

// rewritten is the data files of one commit, with what their workers logged.
type rewritten struct {
	*world
	oracle.Change
	inputs, outputs []*format.Entry
	workers         []*actor
}

// judgeRewrite checks the order of a snapshot's sorted files, and tallies the paths that its rows took through the engine.
// A path counts only here, where the oracle has read what came of it.
func (w *world) judgeRewrite(j job.Job, c oracle.Change) {
	r := rewritten{world: w, Change: c, inputs: without(c.Before.Data, c.After.Data), outputs: without(c.After.Data, c.Before.Data)}
	for _, output := range r.outputs {
		if worker := w.authors[output.Path]; worker != nil && worker.merged != nil && !slices.Contains(r.workers, worker) {
			r.workers = append(r.workers, worker)
		}
	}
	if r.workers == nil {
		return
	}
	r.countPath("copied pages", r.logged("copied_pages") > 0)
	r.countPath("spilled equality keys", r.spilled("keys"))
	r.countPath("spooled columns", r.spilled("columns"))
	r.countPages(j.Sorts)
	if r.logged("spliced_rows") > 0 {
		r.countSplices()
	}
	if j.Sorts && j.Kind == job.Compaction {
		r.judgeSort(oracle.Order{Fields: orders[j.Policy[string(policy.SortOrder)].Value], Z: j.Policy[string(policy.Strategy)].Value == "zorder"})
	}
}

func without(files, others []*format.Entry) []*format.Entry {
	return slices.DeleteFunc(slices.Clone(files), func(file *format.Entry) bool {
		return slices.ContainsFunc(others, func(other *format.Entry) bool { return other.Path == file.Path })
	})
}

func (r rewritten) countPath(path string, taken bool) {
	if taken {
		r.tally["path: "+path]++
	}
}

func (r rewritten) logged(key string) (total int64) {
	for _, worker := range r.workers {
		total += worker.merged[key].Int64()
	}
	return total
}

func (r rewritten) spilled(what string) bool {
	return slices.ContainsFunc(r.workers, func(worker *actor) bool { return worker.merged["spilled_"+what].Bool() })
}

func (r rewritten) layout(file *format.Entry) []format.RowGroup {
	data, err := r.store.Peek(file.Path)
	r.fail(err)
	groups, err := format.ReadLayout(data)
	r.fail(err)
	return groups
}

// anyChunk reports whether some column chunk of the files is as described.
func (r rewritten) anyChunk(files []*format.Entry, is func(format.RowGroup, format.Chunk) bool) bool {
	for _, file := range files {
		for _, group := range r.layout(file) {
			for _, chunk := range group.Chunks {
				if is(group, chunk) {
					return true
				}
			}
		}
	}
	return false
}

// countPages goes by the files, of a commit that has encoded all of its chunks.
func (r rewritten) countPages(sorted bool) {
	if r.logged("spliced_rows") > 0 {
		return
	}
	r.countPath("own zstd frames", r.style.LongText && r.anyChunk(r.outputs, func(_ format.RowGroup, c format.Chunk) bool {
		return slices.ContainsFunc(c.Bodies, func(body []byte) bool { return bytes.HasPrefix(body, ownFrame) })
	}))
	r.countPath("a dictionary fell back", r.style.PageRows > 0 && r.anyChunk(r.outputs, func(_ format.RowGroup, c format.Chunk) bool {
		return c.Indexed && c.Plain
	}))
	// A dictionary is remapped if its values repeat, and the output has one too.
	repeats := func(g format.RowGroup, c format.Chunk) bool { return c.Distinct > 0 && 2*c.Distinct <= g.Rows }
	r.countPath("merged dictionaries", !sorted && r.anyChunk(r.outputs, repeats) && r.anyChunk(r.inputs, repeats))
}

// countSplices knows a spliced row group by its ids, which are stored as in an input.
func (r rewritten) countSplices() {
	stored := map[string]bool{}
	for _, input := range r.inputs {
		for _, group := range r.layout(input) {
			for _, chunk := range group.Chunks {
				stored[string(chunk.Stored)] = true
			}
		}
	}
	for _, output := range r.outputs {
		for _, group := range r.layout(output) {
			if stored[string(group.Chunks[writers.IDField].Stored)] {
				r.countSplice(output, group, stored)
			}
		}
	}
}

func (r rewritten) countSplice(file *format.Entry, group format.RowGroup, stored map[string]bool) {
	var encoded bool
	for field, chunk := range group.Chunks {
		if field < format.UpdatedField && !stored[string(chunk.Stored)] {
			encoded = true
		}
	}
	_, hasLineage := group.Chunks[format.RowIDField]
	r.countPath("spliced", true)
	r.countPath("spliced beside an encoded column", encoded)
	r.countPath("spliced with row lineage", hasLineage)
	r.countPath("spliced under carried deletes", slices.ContainsFunc(r.After.Gone, func(row oracle.Row) bool {
		return row.File == file && row.ByPosition && row.Position >= group.First && row.Position < group.First+group.Rows
	}))
}

func (r rewritten) judgeSort(order oracle.Order) {
	for _, output := range r.outputs {
		if !strings.Contains(output.Path, "-sorted-") { // a move has left these rows for a later round
			continue
		}
		if err := order.Judge(r.oracle.Content(output)); err != nil {
			r.fail(fmt.Errorf("%s: %w", output.Path, err))
		}
	}
	streamed, rows := r.logged("streamed_rows"), r.logged("rows")
	disordered := slices.ContainsFunc(r.inputs, func(input *format.Entry) bool { return order.Judge(r.oracle.Content(input)) != nil })
	r.countPath("a sort spilled", r.spilled("sort"))
	r.countPath("streamed all inputs", streamed == rows)
	r.countPath("streamed all but those out of order", streamed > 0 && streamed < rows && r.limits.StreamBudget == 0)
	r.countPath("streamed those that had room", streamed > 0 && streamed < rows && !disordered && !order.Z && r.limits.StreamBudget > 0)
}
