// Package preview says what a task, or a change to policy, would do. It changes nothing.
//
// A preview is the task's own plan and, for a clean-up, a dry run of its own search. Its values are
// ready for JSON, and the command line and the console make their words from them.
package preview

import (
	"cmp"
	"slices"

	"sinter/shared/expiry/listing"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/job"
	"sinter/shared/lifecycle"
	"sinter/shared/names"
	"sinter/shared/usage"
	"sinter/shared/work"
)

// listed bounds each list of a preview.
const listed = 100

// Preview is what one task would do to one table.
type Preview struct {
	Table names.Table `json:"table"`
	Task  job.Kind    `json:"task"`
	// Removes is what the task takes away for good, if anything.
	Removes task.Removal `json:"removes,omitempty"`
	// HasWork is set if the plan has a job. Reason describes that, or says why there is none.
	HasWork bool   `json:"has_work"`
	Reason  string `json:"reason"`
	// Refusal says why the task cannot run now.
	Refusal string `json:"refusal,omitempty"`
	// Warnings are those of the table's policy, such as that another state keeps a different one.
	Warnings []string `json:"warnings,omitempty"`
	Totals   Totals   `json:"totals"`
	// Uncounted says why the files that it would delete are not in Totals.
	Uncounted string `json:"uncounted,omitempty"`

	// Rows is set for a task that removes rows, and Expiry for one that removes snapshots.
	Rows       *lifecycle.Count `json:"rows,omitempty"`
	Expiry     *listing.Listing `json:"expiry,omitempty"`
	Partitions List[Partition]  `json:"partitions"`
	Files      List[File]       `json:"files"`

	// Copies are what an erasure would leave.
	Copies []job.Copy `json:"copies,omitempty"`

	// Usage is an estimate of what the run would consume.
	Usage usage.Usage `json:"usage"`
	// Shown, in the order of the task, keeps that from removing more than this preview shows.
	Shown job.Shown `json:"shown,omitzero"`
}

// Totals are what is removed or, by a task that removes nothing, rewritten.
type Totals struct {
	Snapshots int64 `json:"snapshots"`
	Refs      int64 `json:"refs"`
	Files     int64 `json:"files"`
	Bytes     int64 `json:"bytes"`
	Rows      int64 `json:"rows"`
	// AtLeast is set if there may be more: not all could be counted, or further rounds follow.
	AtLeast bool `json:"at_least,omitempty"`
}

func (t Totals) plus(u Totals) Totals {
	return Totals{t.Snapshots + u.Snapshots, t.Refs + u.Refs, t.Files + u.Files, t.Bytes + u.Bytes, t.Rows + u.Rows, t.AtLeast || u.AtLeast}
}

// List is the first items of a list that may be long.
type List[T any] struct {
	Items []T `json:"items"`
	// Omitted counts the rest.
	Omitted int64 `json:"omitted"`
}

func listOf[T any](all []T, most int) List[T] {
	items := append([]T{}, all[:min(len(all), most)]...)
	return List[T]{items, int64(len(all) - len(items))}
}

// Partition counts the files of a partition that are touched, and the rows and bytes that go or are rewritten.
type Partition struct {
	Partition string `json:"partition"`
	job.Files
}

// File is one file that the task touches.
type File struct {
	Location string `json:"location"`
	Bytes    int64  `json:"bytes"`
	// Fate is "rewritten", "moved", "read", "dropped", "filtered" or, for a file that is deleted, the reason for that.
	Fate string `json:"fate"`
}

// Of returns the preview of a plan. That of a clean-up has no files until AddDead is called.
func Of(table names.Table, t task.Task, plan task.Details, hasWork bool, reason string) Preview {
	p := Preview{Table: table, Task: t.Kind, Removes: t.Removes, HasWork: hasWork, Reason: reason}
	p.Partitions = listOf[Partition](nil, listed)
	p.Files = listOf[File](nil, listed)
	switch {
	case t.Unit == job.InSnapshots:
		p.Expiry = new(plan.Expiry.List())
		p.Totals = Totals{Snapshots: int64(len(plan.Expiry.Snapshots)), Refs: int64(len(plan.Expiry.Refs))}
	case t.Unit == job.InErasedFiles:
		p.addErasure(plan)
	case t.Unit == job.InRows:
		p.Rows = &plan.Rows
		p.addRound(plan, AgedPartitions(plan))
		p.Totals.Rows = plan.Rows.Go
		p.Totals.AtLeast = plan.Rows.Unread > 0
	case !hasWork:
	case plan.Rewrite.Count > 0:
		p.addManifests(plan)
	default:
		p.addRound(plan, rewrittenPartitions(plan))
	}
	return p
}

// AddDead adds what the search of a clean-up has found: all in total, and these files among it.
func (p *Preview) AddDead(total job.Amount, some []job.Dead) {
	p.Totals.Files = total.Count
	p.Totals.Bytes = total.Bytes
	p.Files = listDead(total.Count, some)
}

func listDead(total int64, some []job.Dead) List[File] {
	files := []File{}
	for _, file := range some[:min(len(some), listed)] {
		files = append(files, File{file.Location, file.Size, string(file.Reason)})
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Location, b.Location) })
	return List[File]{files, max(total-int64(len(files)), 0)}
}

// Destroys reports whether the task would remove anything, or might.
func (p Preview) Destroys() bool {
	return p.Removes != task.Nothing && p.Totals != Totals{}
}

func (p *Preview) addRound(plan task.Details, partitions []Partition) {
	p.Partitions = listOf(partitions, listed)
	for _, in := range partitions {
		p.Totals = p.Totals.plus(Totals{Files: int64(in.Count), Bytes: in.Bytes, Rows: in.Rows})
	}
	p.Totals.AtLeast = plan.Round.More
	for i, chunk := range plan.Round.Chunks {
		if i < len(plan.Preview) && plan.Preview[i].Expired == 0 {
			continue
		}
		p.Usage = p.Usage.Plus(estimateChunk(chunk))
		inputs := chunk.Inputs
		if chunk.Converts {
			inputs = chunk.Kept
		}
		for _, input := range inputs {
			p.addFile(File{input.Path, input.Size, fateOf(chunk)})
		}
	}
}

func (p *Preview) addErasure(plan task.Details) {
	p.Expiry = new(plan.Expiry.List())
	p.Totals = Totals{Snapshots: int64(len(plan.Expiry.Snapshots)), AtLeast: plan.Round.More}
	p.AddDead(plan.Erasure.Files, plan.Erasure.Some)
	p.Copies = plan.Erasure.Copies
	for _, chunk := range plan.Round.Chunks {
		p.Usage = p.Usage.Plus(estimateChunk(chunk))
	}
}

func (p *Preview) addManifests(plan task.Details) {
	p.Totals = Totals{Files: int64(plan.Rewrite.Count), Bytes: plan.Rewrite.Bytes, AtLeast: plan.Rewrite.More}
	p.Usage = estimateRewrite(p.Totals.Files, p.Totals.Bytes, int64(plan.Rewrite.Expected))
	for _, manifest := range slices.Concat(plan.Rewrite.Groups...) {
		p.addFile(File{manifest.FilePath(), manifest.Length(), "rewritten"})
	}
}

func (p *Preview) addFile(file File) {
	if len(p.Files.Items) == listed {
		p.Files.Omitted++
		return
	}
	p.Files.Items = append(p.Files.Items, file)
}

func fateOf(chunk work.Plan) string {
	switch {
	case chunk.Unread:
		return "dropped"
	case chunk.Expire != nil:
		return "filtered"
	case chunk.Converts || len(chunk.Counts) > 0:
		return "read"
	case chunk.Move != nil:
		return "moved"
	}
	return "rewritten"
}

// AgedPartitions returns the partitions that lose rows. The bytes of a file that loses only some are in proportion.
func AgedPartitions(plan task.Details) []Partition {
	var sums partitionSums
	for i, found := range plan.Preview {
		if found.Expired == 0 {
			continue
		}
		chunk := plan.Round.Chunks[i]
		before := chunk.Before()
		share := float64(found.Expired) / float64(before.Rows)
		sums.add(chunk.PartitionPath, job.Files{Count: before.Count, Bytes: int64(share * float64(before.Bytes)), Rows: found.Expired})
	}
	return sums.all
}

func rewrittenPartitions(plan task.Details) []Partition {
	var sums partitionSums
	for _, chunk := range plan.Round.Chunks {
		if read := chunk.Read(); read.Count > 0 {
			sums.add(chunk.PartitionPath, read)
		}
	}
	return sums.all
}

// partitionSums keeps partitions in the order in which they first came.
type partitionSums struct {
	all   []Partition
	index map[string]int
}

func (s *partitionSums) add(path string, files job.Files) {
	if s.index == nil {
		s.index = map[string]int{}
	}
	i, known := s.index[path]
	if !known {
		i = len(s.all)
		s.index[path] = i
		s.all = append(s.all, Partition{Partition: path})
	}
	s.all[i].Files = s.all[i].Plus(files)
}
