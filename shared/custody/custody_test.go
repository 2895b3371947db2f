package custody

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/integration/simulation/memory"
	"sinter/shared/catalog"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/objects"
)

const home = "s3://lake/db/ours"

func newMetadata(t *testing.T, location string, props iceberg.Properties) table.Metadata {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.Int64Type{}})
	m, err := table.NewMetadata(schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, location, props)
	require.NoError(t, err)
	return m
}

// failing is a catalog that cannot load some tables.
type failing struct {
	catalog.Catalog
	errs map[names.Table]error
}

func (f failing) Load(ctx context.Context, name names.Table) (*catalog.Table, error) {
	if err := f.errs[name]; err != nil {
		return nil, err
	}
	return f.Catalog.Load(ctx, name)
}

func TestAnotherTableInTheCatalog(t *testing.T) {
	now := time.Now()
	outage := errors.New("outage")
	recordAt := func(location string, evaluated time.Time) ledger.Table {
		return ledger.Table{Name: "db.other", Site: layout.SiteOf(location, nil), Evaluated: evaluated}
	}
	for _, c := range []struct {
		name     string
		location string
		props    iceberg.Properties
		declared []string
		record   ledger.Table
		loadErr  error
		refused  bool
		unknown  bool
		err      error
	}{
		{name: "beside ours is no danger", location: home + "2"},
		{name: "at the same place is refused", location: home, refused: true},
		{name: "so is one inside ours", location: home + "/data/x", refused: true},
		{name: "and one around it", location: "s3://lake/db", refused: true},
		{name: "and one that writes into it", location: "s3://lake/x", props: iceberg.Properties{"write.data.path": home + "/data"}, refused: true},
		{name: "and one in a prefix that ours declares", location: "s3://lake/x/y", declared: []string{"s3://lake/x"}, refused: true},
		{name: "a fresh record saves loading it", location: "s3://lake/x", record: recordAt("s3://lake/x", now), loadErr: outage},
		{name: "an old record does not", location: home, record: recordAt("s3://lake/x", now.Add(-2*time.Hour)), refused: true},
		{name: "one that was dropped meanwhile is no danger", location: home, loadErr: catalog.ErrNotFound},
		{name: "one that is closed to us is noted", location: home, loadErr: catalog.ErrUnreadable, unknown: true},
		{name: "or judged by its old record", location: home, record: recordAt(home, time.Time{}), loadErr: catalog.ErrUnreadable, refused: true},
		{name: "an outage proves nothing", location: "s3://lake/x", loadErr: outage, err: outage},
	} {
		t.Run(c.name, func(t *testing.T) {
			tables := memory.NewCatalog(memory.NewStore())
			ours := &catalog.Table{Name: "db.ours", Metadata: newMetadata(t, home, nil)}
			tables.Register(ours.Name, "", ours.Metadata)
			tables.Register("db.other", "", newMetadata(t, c.location, c.props))
			l := ledger.New(memory.NewState())
			if c.record.Name != "" {
				require.NoError(t, l.Table(c.record.Name).Set(t.Context(), c.record))
			}
			check := Neighbours{
				Catalog: failing{tables, map[names.Table]error{"db.other": c.loadErr}}, Ledger: l,
				TrustSince: now.Add(-time.Hour), Spent: func() bool { return false },
			}

			var progress Progress
			err := check.Check(t.Context(), ours, c.declared, &progress)
			require.Equal(t, c.refused, errors.As(err, new(job.Refusal)), err)
			if !c.refused {
				require.ErrorIs(t, err, c.err)
			}
			require.Equal(t, err == nil, progress.Done)
			require.Equal(t, c.unknown, progress.Unknown != "")
		})
	}
}

func TestTheComparisonGoesOnWhereItsTurnEnded(t *testing.T) {
	tables := memory.NewCatalog(memory.NewStore())
	others := map[names.Table]string{"a.one": "s3://lake/1", "a.two": "s3://lake/2", "z.last": home}
	for name, location := range others {
		tables.Register(name, "", newMetadata(t, location, nil))
	}
	ours := &catalog.Table{Name: "db.ours", Metadata: newMetadata(t, home, nil)}
	check := Neighbours{Catalog: tables, Ledger: ledger.New(memory.NewState()), Spent: func() bool { return true }}

	var progress Progress
	for _, name := range slices.Sorted(maps.Keys(others))[:2] {
		require.NoError(t, check.Check(t.Context(), ours, nil, &progress))
		require.Equal(t, Progress{Database: name.Database(), Table: name}, progress)
	}
	require.ErrorContains(t, check.Check(t.Context(), ours, nil, &progress), "table z.last also uses")
}

func TestAMetadataFileThatTheTableDoesNotTrack(t *testing.T) {
	file := func(version int, id string) string {
		return fmt.Sprintf("%s/metadata/%05d-%s.metadata.json", home, version, id)
	}
	m := newMetadata(t, home, nil)
	ofOurs := func(parent string) string {
		return fmt.Sprintf(`{"table-uuid": %q, "metadata-log": [{"metadata-file": %q}]}`, m.TableUUID(), parent)
	}
	current := file(5, "ours")
	for _, c := range []struct {
		name, location, content string
		// movedTo is where the catalog has come to point since the table was loaded.
		movedTo string
		refusal string
	}{
		{name: "may have fallen out of the log", location: file(2, "old"), content: ofOurs(file(1, "old"))},
		{name: "may be a commit that lost", location: file(6, "lost"), content: ofOurs(current)},
		{name: "may be half written", location: file(6, "torn"), content: `{"format-ver`},
		{name: "may be a commit since the load", location: file(7, "ours"), content: ofOurs(file(6, "ours")), movedTo: file(7, "ours")},
		{name: "is refused if it is further ahead", location: file(7, "theirs"), content: ofOurs(file(6, "theirs")), refusal: "another catalog"},
		{name: "or builds on a fork", location: file(6, "theirs"), content: ofOurs(file(5, "theirs")), refusal: "another catalog"},
		{
			name: "or belongs to another table", location: file(1, "theirs"),
			content: `{"table-uuid": "00000000-0000-4000-8000-000000000000"}`, refusal: "belongs to another table",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			store := memory.NewStore()
			tables := memory.NewCatalog(store)
			tables.Register("db.ours", current, m)
			ours, err := tables.Load(t.Context(), "db.ours")
			require.NoError(t, err)
			if c.movedTo != "" {
				tables.Register("db.ours", c.movedTo, m)
			}
			require.NoError(t, objects.Put(t.Context(), store, c.location, []byte(c.content)))
			listed := objects.Object{Location: c.location, Size: int64(len(c.content))}
			check := NewStrangers(tables, ours)
			require.True(t, check.Untracked(listed))

			err = check.Check(t.Context(), []objects.Object{listed})
			if c.refusal == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorAs(t, err, new(job.Refusal))
			require.ErrorContains(t, err, c.refusal)
		})
	}
}
