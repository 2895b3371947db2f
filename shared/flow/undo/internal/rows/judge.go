package rows

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/deletes"
	"sinter/shared/health"
	"sinter/shared/partition"
	"sinter/shared/snapshot"
)

// Verdict is what can be put back at the head of a trace.
type Verdict struct {
	snapshot.Swap
	// Rows is how many more the files that come back hold than those that go. Exact is set unless some of those may be deleted.
	Rows  int64
	Exact bool
	// Left are the partitions that stay as they are.
	Left []Left
}

// Left is a partition whose rows cannot be put back.
type Left struct {
	Partition string `json:"partition"`
	Rows      int64  `json:"rows"`
	Reason    string `json:"reason"`
}

// group is the inputs and outputs of one partition. Nothing records which output came of which input, so they are undone together.
type group struct {
	partition.Partition
	inputs, outputs []*dataFile
}

// judge decides at one head.
type judge struct {
	*Trace
	version int
	specs   partition.Specs
	// index has every delete file of any step.
	index *deletes.Index
	// live has the head's entries of each output.
	live map[string][]iceberg.ManifestEntry
	// newColumns are those that the table has gained since a removal, by its step.
	newColumns map[int][]int
}

// Judge decides on each partition. It does no I/O.
func (tr *Trace) Judge(m table.Metadata) (Verdict, error) {
	j := tr.newJudge(m)
	groups, err := j.groups()
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{Exact: true}
	needed := map[*deleteFile]bool{}
	removers := map[int64]bool{}
	for _, g := range groups {
		reaching, reason := j.check(g)
		if reason != "" {
			v.Left = append(v.Left, Left{Partition: j.specs[g.Spec].Path(g.any().entry.DataFile()), Rows: g.rows(), Reason: reason})
			continue
		}
		v.Rows += g.rows()
		v.Exact = v.Exact && len(reaching) == 0
		for _, input := range g.inputs {
			v.Add = append(v.Add, input.entry)
			removers[tr.chain[input.step]] = true
		}
		for _, output := range g.outputs {
			v.Remove = append(v.Remove, j.live[output.path()][0])
		}
		maps.Copy(needed, reaching)
	}
	goes := map[string]bool{}
	for _, entry := range v.Remove {
		goes[entry.DataFile().FilePath()] = true
	}
	for _, indexed := range j.index.Files {
		switch f := tr.deletes[indexed.ID]; {
		case needed[f] && !j.isLive(f): // it was retired when nothing that it reaches was left
			v.Add = append(v.Add, f.entry)
			removers[tr.chain[f.last+1]] = true
		case goes[f.Target] && j.isLive(f):
			v.Remove = append(v.Remove, f.entry)
		}
	}
	v.Removers = slices.Sorted(maps.Keys(removers))
	v.Keep, v.Rewrite = tr.sortManifests(goes)
	return v, nil
}

func (tr *Trace) newJudge(m table.Metadata) judge {
	j := judge{Trace: tr, version: m.Version(), specs: partition.SpecsOf(m), live: map[string][]iceberg.ManifestEntry{}}
	j.index = deletes.NewIndex(deletes.NewTable(j.specs, m.CurrentSchema(), m.Schemas()))
	byID := func(a, b deletes.ID) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), strings.Compare(a.Path, b.Path), cmp.Compare(a.Offset, b.Offset))
	}
	for _, id := range slices.SortedFunc(maps.Keys(tr.deletes), byID) {
		j.index.Add(tr.deletes[id].File)
	}
	j.newColumns = map[int][]int{}
	for step, id := range tr.chain {
		if tr.removals[id] {
			j.newColumns[step] = columnsSince(m, m.SnapshotByID(id))
		}
	}
	for _, manifest := range tr.list {
		if found := tr.read[manifest.FilePath()]; found != nil {
			for _, entry := range found.outputs {
				path := entry.DataFile().FilePath()
				j.live[path] = append(j.live[path], entry)
			}
		}
	}
	return j
}

func (j judge) isLive(f *deleteFile) bool { return f.last == len(j.chain)-1 }

// groups returns the partitions in order.
func (j judge) groups() ([]*group, error) {
	byKey := map[partition.Key]*group{}
	groupOf := func(f *dataFile) (*group, error) {
		p, err := j.specs.Of(f.entry.DataFile())
		if byKey[p.Key()] == nil {
			byKey[p.Key()] = &group{Partition: p}
		}
		return byKey[p.Key()], err
	}
	for _, path := range slices.Sorted(maps.Keys(j.inputs)) {
		g, err := groupOf(j.inputs[path])
		if err != nil {
			return nil, err
		}
		g.inputs = append(g.inputs, j.inputs[path])
	}
	for _, path := range slices.Sorted(maps.Keys(j.outputs)) {
		g, err := groupOf(j.outputs[path])
		if err != nil {
			return nil, err
		}
		g.outputs = append(g.outputs, j.outputs[path])
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.Spec, b.Spec), a.Compare(b.Partition))
	}), nil
}

// check returns the delete files that a partition's inputs need, or says why it cannot be undone.
func (j judge) check(g *group) (needed map[*deleteFile]bool, reason string) {
	if reason := j.specs[g.Spec].Unwritable(); reason != "" {
		return nil, reason
	}
	for _, output := range g.outputs {
		if reason := j.checkOutput(g, output); reason != "" {
			return nil, reason
		}
	}
	needed = map[*deleteFile]bool{}
	for _, input := range g.inputs {
		reaching := j.deletesOf(g, input)
		if reason := j.checkInput(g, input, reaching); reason != "" {
			return nil, reason
		}
		for _, f := range reaching {
			needed[j.deletes[f.ID]] = true
		}
	}
	return needed, ""
}

// checkOutput requires that an output's rows are still its own. The inputs hold them too, and bring them back as they were.
func (j judge) checkOutput(g *group, output *dataFile) string {
	live := j.live[output.path()]
	if len(live) != 1 || live[0].SequenceNum() != output.entry.SequenceNum() {
		return "the rows that lifecycle kept have been rewritten or removed since, and the old files would bring them back too"
	}
	// Those of the removal itself were carried over from the inputs, which have them still.
	isLater := func(f *deletes.File) bool { return j.deletes[f.ID].first > output.step }
	if slices.ContainsFunc(j.index.Positional(j.index.Describe(output.entry, g.Key())), isLater) {
		return "some of the rows that lifecycle kept may have been deleted since, and the old files would bring them back"
	}
	return ""
}

// deletesOf returns the deletes that reach an input, of those that were live just before its removal or at any time since.
// A later equality delete counts even if it has been retired: it would have applied, had the file been there.
func (j judge) deletesOf(g *group, input *dataFile) []*deletes.File {
	reaching := j.index.Reach(j.index.Describe(input.entry, g.Key())).All()
	return deletes.Effective(slices.DeleteFunc(reaching, func(f *deletes.File) bool { return j.deletes[f.ID].last < input.step-1 }))
}

func (j judge) checkInput(g *group, input *dataFile, reaching []*deletes.File) string {
	var vectors, retiredPositions int
	for _, f := range reaching {
		if f.Kind == deletes.Vector {
			vectors++
		}
		if f.Kind == deletes.Positions && !j.isLive(j.deletes[f.ID]) {
			retiredPositions++
		}
	}
	switch {
	case input.again:
		return "a later commit has added " + input.path() + " again"
	case vectors > 1:
		return "a later commit has written another deletion vector for " + input.path()
	case len(g.outputs) > 0 && j.hasRevivedColumn(input):
		return "a column that was dropped when lifecycle ran is back, and the old files would change its values in the rows that were kept"
	case j.version >= 3 && retiredPositions > 0:
		return "its old files need position-delete files, which a table of version 3 may not be given"
	case j.version >= 3 && len(g.outputs) > 0 && input.entry.DataFile().FirstRowID() == nil:
		return "the rows that lifecycle kept have row ids, which the old files lack"
	}
	return ""
}

// hasRevivedColumn reports whether an input has a column of the current schema that the outputs were written without.
func (j judge) hasRevivedColumn(input *dataFile) bool {
	file := input.entry.DataFile()
	return slices.ContainsFunc(j.newColumns[input.step], func(id int) bool {
		_, sized := file.ColumnSizes()[id]
		_, counted := file.ValueCounts()[id]
		return sized || counted
	})
}

// columnsSince returns the ids of the columns that the table has, and did not have at a snapshot.
func columnsSince(m table.Metadata, s *table.Snapshot) (ids []int) {
	earlier := health.SchemaAt(m, s)
	if earlier == nil {
		return nil
	}
	current := m.CurrentSchema()
	for id := 1; id <= m.LastColumnID(); id++ {
		_, had := earlier.FindFieldByID(id)
		_, has := current.FindFieldByID(id)
		if has && !had {
			ids = append(ids, id)
		}
	}
	return ids
}

// sortManifests divides the head's manifests by whether they have a file that goes, or a delete of one. It drops the empty ones.
func (tr *Trace) sortManifests(goes map[string]bool) (keep, rewrite []iceberg.ManifestFile) {
	outputGoes := func(entry iceberg.ManifestEntry) bool { return goes[entry.DataFile().FilePath()] }
	targetGoes := func(f *deleteFile) bool { return goes[f.Target] }
	for _, m := range tr.list {
		switch found := tr.read[m.FilePath()]; {
		case found == nil:
			keep = append(keep, m)
		case slices.ContainsFunc(found.outputs, outputGoes), slices.ContainsFunc(found.deletes, targetGoes):
			rewrite = append(rewrite, m)
		case found.live > 0:
			keep = append(keep, m)
		}
	}
	return keep, rewrite
}

func (f *dataFile) path() string { return f.entry.DataFile().FilePath() }

func (g *group) any() *dataFile { return slices.Concat(g.inputs, g.outputs)[0] }

func (g *group) rows() (n int64) {
	for _, input := range g.inputs {
		n += input.entry.DataFile().Count()
	}
	for _, output := range g.outputs {
		n -= output.entry.DataFile().Count()
	}
	return n
}
