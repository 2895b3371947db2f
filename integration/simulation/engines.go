package simulation

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"sinter/integration/simulation/memory"
	"sinter/integration/simulation/oracle"
	"sinter/integration/simulation/writers"
	"sinter/shared/names"
	"sinter/shared/objects"
	"sinter/shared/policy"
	"sinter/shared/queue"
)

const (
	writerRole     = "writer"
	writerAttempts = 3
)

// lakeTable is a table of the catalog, and those who write it.
type lakeTable struct {
	*oracle.Table
	writer *writers.Writer
}

// create makes a table, with files around it that are not its own.
func (w *world) create(name names.Table, location string) error {
	ctx, writer := context.Background(), writers.New(w.random, &w.oracle.Reader, w.style, w.mergesDeletes)
	metadata, err := writer.Create(location, w.tableProperties())
	if err != nil {
		return err
	}
	for _, bystander := range []string{"/data/notes.txt", "/export.parquet", "/data_old/a.parquet", "_backup/data/a.parquet"} {
		if err := objects.Put(ctx, w.store, location+bystander, nil); err != nil {
			return err
		}
	}
	metadataFile, err := memory.WriteMetadata(ctx, w.store, metadata, 0)
	if err != nil {
		return err
	}
	w.catalog.Register(name, metadataFile, metadata)
	w.announce(metadataFile)
	t, err := w.oracle.Create(metadataFile)
	w.tables[name] = &lakeTable{t, writer}
	return err
}

func (w *world) tableProperties() iceberg.Properties {
	props := iceberg.Properties{
		"write.parquet.row-group-limit":              pick(w.random, "7", "1000"),
		"write.metadata.metrics.default":             pick(w.random, "truncate(16)", "truncate(16)", "full", "counts"),
		"write.metadata.previous-versions-max":       pick(w.random, "1", "3", "10"),
		"write.metadata.delete-after-commit.enabled": pick(w.random, "true", "false", "false", "false"),
		"write.object-storage.enabled":               pick(w.random, "true", "false", "false"),
	}
	w.addEncoding(props)
	if w.oracle.RowDays > 0 {
		props[string(policy.LifecycleEnable)], props[string(policy.LifecycleField)] = "enable", "day"
		props[string(policy.LifecycleExpiration)] = strconv.Itoa(w.oracle.RowDays)
	}
	return props
}

// recreate drops a table and makes another of its name, at the same location or a new one.
func (w *world) recreate(name names.Table) {
	old := w.tables[name]
	if old.Dropped {
		return
	}
	old.Dropped = true
	w.catalog.Drop(name)
	location := old.Location
	if w.chance(0.5) {
		location += "-again"
	}
	w.tally["writer: drop and create again"]++
	w.trail("%s is dropped, to be created again at %s", name, location)
	w.later(pick(w.random, 0, 0, 15*time.Second, 5*time.Minute), func() {
		w.fail(w.create(name, location))
		w.write(name, writers.Append)
	})
}

// write starts another engine's commit. It tries again if it loses a race, and leaves the files of that attempt behind.
func (w *world) write(name names.Table, kind writers.Kind) *actor {
	return w.spawn(writerRole, func(ctx context.Context, a *actor) {
		for range writerAttempts {
			if a.tryToWrite(ctx, name, kind) == nil {
				return
			}
		}
	})
}

func (a *actor) tryToWrite(ctx context.Context, name names.Table, kind writers.Kind) error {
	base, err := registry{a}.Load(ctx, name)
	if err != nil {
		return err
	}
	t := a.tables[name]
	draft, err := t.writer.Draft(kind, t.Table)
	a.fail(err)
	if draft == nil {
		return nil
	}
	if err := a.do(ctx, opWrite, kind.Name, func(fault) error { return a.storeAll(ctx, draft.Files) }); err != nil {
		return err
	}
	next, err := memory.Stage(ctx, base, nil, draft.Updates)
	if err != nil {
		a.trail("%s is refused: %v", kind.Name, err)
		return err
	}
	return a.do(ctx, opCommit, kind.Name, func(fault) error {
		if a.wouldRaceUnfairly(draft) {
			return nil
		}
		if err := a.catalog.Swap(base, next); err != nil {
			return err
		}
		a.tally["writer: "+kind.Name]++
		a.trail("%s committed: snapshot %d, %d rows, version %d", kind.Name, draft.Snapshot, len(draft.Rows), next.Metadata.Version())
		if err := a.oracle.Written(t.Table, next.MetadataLocation, draft.Snapshot, draft.Rows); err != nil {
			a.fail(fmt.Errorf("after a writer's %s: %w", kind.Name, err))
		}
		return nil
	})
}

func (w *world) storeAll(ctx context.Context, files []writers.File) error {
	for _, file := range files {
		if err := objects.Put(ctx, w.store, file.Location, file.Data); err != nil {
			return err
		}
	}
	return nil
}

// wouldRaceUnfairly keeps writers out of the two races that no maintenance can win. A file can be registered
// again between the last check and its deletion, and REST cannot assert that no ref has been created.
func (w *world) wouldRaceUnfairly(d *writers.Draft) bool {
	if d.Reuses != "" {
		_, stored := w.store.Stat(d.Reuses)
		return !stored || w.isRunning(string(queue.Purge))
	}
	return d.CreatesRef && w.catalog.Rebases && w.isRunning(string(queue.Commit))
}

// interfere sometimes starts a writer just before a handler's call, most often where that could do harm.
func (w *world) interfere(a *actor, c *call) bool {
	rate := 0.003
	maySplice := w.limits.SpliceRows > 0 && c.op == opWrite && isUnsortedData(c.key)
	switch {
	case w.intrusions == 0 || a.role == writerRole:
		return false
	case c.op == opCommit:
		rate = 0.25
	case maySplice:
		rate = 0.7
	case c.op == opWrite && strings.HasSuffix(c.key, ".parquet"):
		rate = 0.3
	case c.op == opDelete || c.op == opList:
		rate = 0.02
	}
	if !w.chance(rate) {
		return false
	}
	w.intrusions--
	switch name := pick(w.random, w.names...); {
	case w.intruder != nil:
		w.current = w.write(name, *w.intruder)
	case w.chance(0.025):
		w.recreate(name)
	case maySplice && w.chance(0.7):
		w.current = w.write(name, writers.DeleteByPosition)
	case w.moves && w.chance(0.5):
		w.current = w.write(name, writers.Upsert)
	default:
		w.current = w.write(name, w.tables[name].writer.Choose())
	}
	return true
}

func isUnsortedData(location string) bool {
	return strings.HasSuffix(location, ".parquet") && !strings.Contains(location, "-sorted-") && !strings.Contains(location, "-deletes")
}
