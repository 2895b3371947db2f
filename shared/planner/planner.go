// Package planner streams a table's manifests into a bounded round of compaction chunks.
package planner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/binpack"
	"sinter/shared/catalog"
	"sinter/shared/filter"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/merge"
	"sinter/shared/partition"
	"sinter/shared/work"
)

// A round is bounded, so that its plan fits in memory and its job in one record.
const (
	roundFiles  = 200_000
	roundChunks = 256
)

// Request says what to plan.
type Request struct {
	Options binpack.Options
	// Where picks files; empty picks all.
	Where string
	// Since is a snapshot that needed no more work; only partitions changed after it are read. Nil reads all.
	Since *int64
	// SetAside says why a file must be left out, and is otherwise empty. It may be nil.
	SetAside func(path string) string
	// MaxFiles overrides the bound on a round's files, if it is set.
	MaxFiles int
}

// Round is a plan.
type Round struct {
	// Chunks are ranked, most files removed per byte first.
	Chunks []work.Plan
	// More is set if work remains for another round.
	More bool
	// Skipped counts the candidates that were left alone, by reason.
	Skipped map[string]int
	// Unsupported says why the whole table was left alone.
	Unsupported string
}

// Plan plans a round on the table's current snapshot.
func Plan(ctx context.Context, t *catalog.Table, request Request) (Round, error) {
	m := t.Metadata
	specs := partition.NewSpecs(m.PartitionSpecs(), m.CurrentSchema())
	where, err := filter.Parse(request.Where, m.CurrentSchema(), specs)
	if err != nil {
		return Round{}, err
	}
	if reason := health.Unsupported(m); reason != "" || m.CurrentSnapshot() == nil {
		return Round{Unsupported: reason}, nil
	}
	common, err := commonPlan(m, request.Options)
	if err != nil {
		return Round{Unsupported: err.Error()}, nil
	}
	if err := common.Table.Check(); err != nil {
		return Round{}, err
	}
	s := &scan{Request: request, table: t, specs: specs, where: where, skipped: map[string]int{}}
	s.MaxFiles = cmp.Or(s.MaxFiles, roundFiles)
	if err := s.run(ctx); err != nil {
		return Round{}, err
	}
	round := Round{More: s.overflowed, Skipped: s.skipped}
	round.Chunks = rank(s.partitions, common, request.Options)
	if len(round.Chunks) > roundChunks {
		round.Chunks, round.More = round.Chunks[:roundChunks], true
	}
	round.More = round.More && len(round.Chunks) > 0
	return round, nil
}

func rank(partitions map[partition.Key]*candidates, common work.Plan, o binpack.Options) []work.Plan {
	var chunks []work.Plan
	benefit := map[string]float64{}
	for _, c := range partitions {
		for _, group := range o.Pack(c.files) {
			chunk := common
			chunk.Partition, chunk.PartitionPath, chunk.Inputs = c.partition, c.path, group.Files
			chunks = append(chunks, chunk)
			benefit[group.Files[0].Path] = o.Benefit(len(group.Files), group.Bytes)
		}
	}
	slices.SortFunc(chunks, func(a, b work.Plan) int {
		x, y := a.Inputs[0].Path, b.Inputs[0].Path
		return cmp.Or(cmp.Compare(benefit[y], benefit[x]), cmp.Compare(x, y))
	})
	return chunks
}

// commonPlan returns what all chunks of a round share. The schema and the
// snapshot come from one load, so no input can be newer than the schema.
func commonPlan(m table.Metadata, o binpack.Options) (plan work.Plan, err error) {
	head, schema := m.CurrentSnapshot(), m.CurrentSchema()
	fields, err := iceberg.IndexByID(schema)
	if err != nil {
		return plan, err
	}
	plan = work.Plan{Sizing: o.Sizing, Forced: o.RewriteAll, Base: work.Base{
		TableUUID: m.TableUUID().String(), FormatVersion: m.Version(),
		SnapshotID: head.SnapshotID, Sequence: head.SequenceNumber, FieldIDs: slices.Sorted(maps.Keys(fields)),
	}}
	plan.Table = merge.Table{Schema: schema, LastColumnID: m.LastColumnID(), Properties: maps.Clone(m.Properties())}
	maps.DeleteFunc(plan.Table.Properties, func(key, _ string) bool { return !strings.HasPrefix(key, "write.") })
	for _, spec := range m.PartitionSpecs() {
		for _, field := range spec.Fields() {
			if _, identity := field.Transform.(iceberg.IdentityTransform); identity {
				plan.Table.PartitionSources = append(plan.Table.PartitionSources, field.SourceID())
			}
		}
	}
	for _, field := range m.SortOrder().Fields() {
		plan.Table.SortColumns = append(plan.Table.SortColumns, field.SourceID())
	}
	plan.Layout, err = layout.ForData(m.Location(), m.Properties())
	return plan, err
}

// Total sums the inputs of all chunks.
func (r *Round) Total() (total job.Files) {
	for _, chunk := range r.Chunks {
		total = total.Plus(chunk.Before())
	}
	return total
}

// Limit keeps the best chunks that together fit in this many bytes.
func (r *Round) Limit(bytes int64) {
	r.Chunks = slices.DeleteFunc(r.Chunks, func(chunk work.Plan) bool {
		size := chunk.Before().Bytes
		if size > bytes {
			r.More = true
			return true
		}
		bytes -= size
		return false
	})
}
