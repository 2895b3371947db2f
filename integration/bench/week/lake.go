package main

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/integration/simulation/memory"
	"sinter/shared/binpack"
	"sinter/shared/catalog"
	"sinter/shared/names"
	"sinter/shared/objects"
	"sinter/shared/planner"
	"sinter/shared/policy"
	"sinter/shared/rowdeletes"
)

const name names.Table = "db.t"

const (
	location = "s3://lake/db/t"
	// keptSnapshots stands in for expiry, which is the same under every rule and is not played.
	keptSnapshots = 150
)

var schema = iceberg.NewSchema(0,
	iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64, Required: true},
	iceberg.NestedField{ID: 2, Name: "day", Type: iceberg.PrimitiveTypes.Int64, Required: true},
	iceberg.NestedField{ID: 3, Name: "payload", Type: iceberg.PrimitiveTypes.Binary, Required: true},
)

// lake is a catalog of one table in memory. It writes no metadata file.
type lake struct {
	*memory.Catalog
	clock *clock
	store *memory.Store
	head  *head
	// announce, unless it is nil, hears of every commit.
	announce func(metadataFile string) error
	commits  int
}

func newLake(ctx context.Context, c *clock, w workload) (*lake, error) {
	spec := *iceberg.UnpartitionedSpec
	if w.partitioned {
		spec = iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: dayField, Name: "day", Transform: iceberg.IdentityTransform{}})
	}
	props := iceberg.Properties{"format-version": "2", "write.target-file-size-bytes": strconv.Itoa(targetBytes)}
	maps.Copy(props, w.properties)
	m, err := table.NewMetadata(schema, &spec, table.UnsortedSortOrder, location, props)
	if err != nil {
		return nil, err
	}
	store := memory.NewStore()
	l := &lake{Catalog: memory.NewCatalog(store), clock: c, store: store, head: &head{}}
	return l, l.advance(ctx, m)
}

// Commit implements catalog.Catalog. Nothing else runs meanwhile, so there is no race to lose.
func (l *lake) Commit(ctx context.Context, base *catalog.Table, _ []table.Requirement, updates []table.Update) error {
	builder, err := table.MetadataBuilderFromBase(base.Metadata, "")
	if err != nil {
		return err
	}
	if snapshots := base.Metadata.Snapshots(); len(snapshots) > keptSnapshots+10 {
		var ids []int64
		for _, s := range snapshots[:10] {
			ids = append(ids, s.SnapshotID)
		}
		updates = append(updates, table.NewRemoveSnapshotsUpdate(ids, false))
	}
	for _, update := range updates {
		if err := update.Apply(builder); err != nil {
			return err
		}
	}
	m, err := builder.Build()
	if err != nil {
		return err
	}
	return l.advance(ctx, m)
}

func (l *lake) advance(ctx context.Context, m table.Metadata) error {
	l.commits++
	file := fmt.Sprintf("%s/metadata/%05d-week.metadata.json", location, l.commits)
	l.Register(name, file, m)
	gone, err := l.head.follow(ctx, l.store, m)
	if err != nil {
		return err
	}
	l.clock.after(20*time.Minute, func() error {
		_, err := l.store.DeleteMany(ctx, gone)
		return err
	})
	if l.announce == nil {
		return nil
	}
	return l.announce(file)
}

// countRows applies all deletes with sinter's own reader. It shows only that the benchmark has lost nothing; tests have other judges.
func (l *lake) countRows(ctx context.Context) (rows int64, _ error) {
	t, _ := l.Load(ctx, name)
	options, err := defaultOptions(map[string]string{"rewrite-all": "true"})
	if err != nil {
		return 0, err
	}
	round, err := planner.Plan(ctx, t, planner.Request{Options: options})
	for _, plan := range round.Chunks {
		resolved, err := rowdeletes.Resolve(ctx, rowdeletes.Request{Store: l.store, Table: plan.Table, Inputs: plan.Inputs, Deletes: plan.Deletes, Keys: plan.Keys})
		if err != nil {
			return 0, err
		}
		for _, input := range plan.Inputs {
			rows += input.Rows - resolved.All.Count(input.Path)
		}
	}
	return rows, err
}

func defaultOptions(overrides map[string]string) (binpack.Options, error) {
	settings, err := policy.Resolve().Compaction()
	if err != nil {
		return binpack.Options{}, err
	}
	settings.TargetFileSize = targetBytes
	return binpack.NewOptions(settings, overrides)
}

// view is the lake as maintenance sees it, with its requests counted.
type view struct {
	*lake
	files objects.Store
}

func (l *lake) seenThrough(store objects.Store) view { return view{l, store} }

// Load implements catalog.Catalog.
func (v view) Load(ctx context.Context, name names.Table) (*catalog.Table, error) {
	t, err := v.lake.Load(ctx, name)
	if err == nil {
		t.Store = v.files
	}
	return t, err
}

// Storage implements catalog.Catalog.
func (v view) Storage(context.Context, names.Table) (objects.Store, error) { return v.files, nil }
