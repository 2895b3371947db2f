package snapshot_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/catalog"
	"sinter/shared/names"
	"sinter/shared/snapshot"
	"sinter/shared/snapshot/snapshottest"
)

// watched is a catalog that can misbehave, and fails the test if a file is deleted.
type watched struct {
	catalog.Catalog
	t           *testing.T
	store       *snapshottest.Spy
	beforeFirst func()
	// refusal fails a commit before it lands, and reply after.
	refusal, reply error
	commits        int
}

func watch(t *testing.T, f fixture) *watched {
	w := &watched{Catalog: f.Catalog, t: t, store: &snapshottest.Spy{Store: f.Load().Store}}
	t.Cleanup(func() { require.Empty(t, w.store.Deleted) })
	return w
}

func (w *watched) Load(ctx context.Context, name names.Table) (*catalog.Table, error) {
	loaded, err := w.Catalog.Load(ctx, name)
	if err == nil {
		loaded.Store = w.store
	}
	return loaded, err
}

func (w *watched) Commit(ctx context.Context, base *catalog.Table, requirements []table.Requirement, updates []table.Update) error {
	w.commits++
	if w.commits == 1 && w.beforeFirst != nil {
		w.beforeFirst()
	}
	if w.refusal != nil {
		return w.refusal
	}
	return errors.Join(w.Catalog.Commit(ctx, base, requirements, updates), w.reply)
}

func (w *watched) commit(r snapshot.Replace) (snapshot.Outcome, error) {
	return snapshot.Producer{Catalog: w, Now: time.Now}.Commit(w.t.Context(), r)
}

func TestACommitLandsOnce(t *testing.T) {
	for name, reply := range map[string]error{
		"when it is delivered twice":   nil,
		"when its reply is lost":       errors.New("connection reset"),
		"when it is called a conflict": table.ErrCommitFailed,
	} {
		t.Run(name, func(t *testing.T) {
			f := snapshottest.New(t, nil, nil)
			f.Append(2)
			r, w := f.Merge(""), watch(t, f)
			w.reply = reply
			for range 2 {
				want := f.Rows()
				outcome, err := w.commit(r)
				require.NoError(t, err)
				require.Empty(t, outcome.Rejected)
				require.Equal(t, want, f.Rows())
				f.Append(1)
			}
			require.Equal(t, 1, w.commits)
		})
	}
}

func TestACatalogThatKeepsFailingIsReportedAndTheCommitCanBeRepeated(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(2)
	want, r, w := f.Rows(), f.Merge(""), watch(t, f)
	w.refusal = errors.New("access denied")
	_, err := w.commit(r)
	require.ErrorIs(t, err, w.refusal)
	require.Equal(t, 3, w.commits)
	require.Empty(t, f.Commit(r))
	require.Equal(t, want, f.Rows())
}

func TestARetryReadsOnlyNewManifests(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(2)
	f.Append(1)
	r, w := f.Merge(""), watch(t, f)
	var fresh []string
	w.beforeFirst = func() {
		f.Append(1)
		fresh = []string{f.Head().ManifestList}
		for _, m := range f.Manifests() {
			if !slices.Contains(w.store.Read, m.FilePath()) {
				fresh = append(fresh, m.FilePath())
			}
		}
		w.store.Read = nil
	}
	_, err := w.commit(r)
	require.NoError(t, err)
	require.Len(t, fresh, 2)
	require.Equal(t, fresh, w.store.Read)
}

func TestUnsoundWorkIsRejected(t *testing.T) {
	for reason, spoil := range map[string]func(fixture, *snapshot.Replace){
		"too old":      func(_ fixture, r *snapshot.Replace) { r.NotAfter = time.Now().Add(-time.Second) },
		"as many rows": func(_ fixture, r *snapshot.Replace) { r.Rewrites[0].Outputs[0].Rows-- },
		"replaced":     func(_ fixture, r *snapshot.Replace) { r.Rewrites[0].Inputs[0].Size++ },
		"twice":        func(f fixture, _ *snapshot.Replace) { f.SetManifests(slices.Repeat(f.Manifests(), 2)) },
	} {
		t.Run(reason, func(t *testing.T) {
			f := snapshottest.New(t, nil, nil)
			f.Append(2)
			r := f.Merge("")
			spoil(f, &r)
			require.Contains(t, f.Commit(r)[0], reason)
			require.Equal(t, r.Base.SnapshotID, f.Head().SnapshotID)
		})
	}
}

func TestChunksThatShareAnInputAreAnError(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(2)
	r := f.Merge("")
	r.Rewrites[1] = r.Rewrites[0]
	_, err := watch(t, f).commit(r)
	require.ErrorContains(t, err, "two chunks rewrote")
}

func TestNoCommitBuildsOnAShortReadOfTheManifestList(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(1)
	f.Append(1)
	r, w := f.Merge(""), watch(t, f)
	w.store.Store = snapshottest.Short{Store: w.store.Store, Location: f.Head().ManifestList}

	_, err := w.commit(r)
	require.ErrorContains(t, err, "the store sent")
	_, err = snapshot.Producer{Catalog: w, Now: time.Now}.Regroup(t.Context(), snapshot.Regroup{ID: 1, Table: f.Name, TableUUID: r.Base.TableUUID})
	require.ErrorContains(t, err, "the store sent")
	require.Zero(t, w.commits)
}

func TestNoCommitBuildsOnAManifestListThatIsStoredCutShort(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(2)
	r, w := f.Merge(""), watch(t, f)
	f.Append(1)
	f.SetManifests(slices.DeleteFunc(f.Manifests(), func(m iceberg.ManifestFile) bool { return m.SnapshotID() == f.Head().SnapshotID }))

	_, err := w.commit(r)
	require.ErrorContains(t, err, "may be cut short")
	require.Zero(t, w.commits)
}

// rebasing applies a commit to the latest metadata if its requirements hold, as a REST server does.
type rebasing struct{ catalog.Catalog }

func (r rebasing) Commit(ctx context.Context, base *catalog.Table, requirements []table.Requirement, updates []table.Update) error {
	latest, err := r.Load(ctx, base.Name)
	if err != nil {
		return err
	}
	return r.Catalog.Commit(ctx, latest, requirements, updates)
}

func TestAColumnBroughtBackAtTheLastMomentKeepsItsValuesOnREST(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(2)
	want, whole := f.Rows(), f.Load().Metadata.CurrentSchema()
	f.Change(func(tx *table.Transaction) error {
		return tx.UpdateSchema(true, false).DeleteColumn([]string{whole.Field(whole.NumFields() - 1).Name}).Commit()
	})
	r, w := f.Merge(""), watch(t, f)
	w.Catalog, w.beforeFirst = rebasing{f.Catalog}, func() { f.Update(table.NewSetCurrentSchemaUpdate(whole.ID)) }

	outcome, err := w.commit(r)
	require.NoError(t, err)
	require.Contains(t, outcome.Rejected[0], "a dropped column was brought back")
	require.Equal(t, want, f.Rows())
}
