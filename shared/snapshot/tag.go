package snapshot

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/health"
	"sinter/shared/manifests"
)

// Tagged is the outcome of Tag.
type Tagged struct {
	// Skipped says why the tag was not moved, and is otherwise empty.
	Skipped string
	Dropped []string
}

// Tag moves a tag to a snapshot without equality deletes, once Commit has ended for r, which may have no chunks.
//
// That is r's own snapshot or else its Base, if either has none. Otherwise writers have added more meanwhile, and it
// is a new snapshot on no branch: Base with the conversion. After an error, call it again.
func (p Producer) Tag(ctx context.Context, r Replace, name string) (tagged Tagged, err error) {
	converted := r.ID
	r.ID = max(converted>>1, 1) // another id that is the same at every call
	c := &commit{Replace: r, now: p.Now}
	tagged.Dropped, err = p.retry(ctx, r.Table, func(t *catalog.Table) (_ []table.Requirement, updates []table.Update, err error) {
		updates, tagged.Skipped, err = c.prepareTag(ctx, t, name, converted)
		if err == nil && updates != nil {
			tagged.Skipped, err = c.admit(ctx, t)
		}
		if err != nil || tagged.Skipped != "" {
			return nil, nil, err
		}
		var was *int64
		if ref, exists := health.Ref(t.Metadata, name); exists {
			was = &ref.SnapshotID
		}
		return append(onHead(t, r.branch()), table.AssertRefSnapshotID(name, was)), updates, nil
	})
	if errors.Is(err, catalog.ErrNotFound) {
		return Tagged{Skipped: tableGone}, nil
	}
	return tagged, err
}

// prepareTag returns no updates if the tag is where it belongs, or cannot be moved.
func (c *commit) prepareTag(ctx context.Context, t *catalog.Table, name string, converted int64) (_ []table.Update, skipped string, _ error) {
	m := t.Metadata
	ref, exists := health.Ref(m, name)
	if exists && ref.SnapshotRefType != table.TagRef {
		return nil, fmt.Sprintf("%q is a branch", name), nil
	}
	if reason := c.checkTable(m, c.now()); reason != "" || m.SnapshotByID(c.ID) != nil {
		return nil, reason, nil
	}
	base := m.SnapshotByID(c.Base.SnapshotID)
	if base == nil {
		return nil, "the planned snapshot has expired", nil
	}
	for _, s := range []*table.Snapshot{m.SnapshotByID(converted), base} {
		if s == nil {
			continue
		}
		list, err := listOf(ctx, t, s)
		if err != nil {
			return nil, "", err
		}
		switch found, err := c.hasEqualityDeletes(ctx, t, list); {
		case err != nil || (!found && ref.SnapshotID == s.SnapshotID):
			return nil, "", err
		case !found:
			return []table.Update{moveRef(m, name, table.TagRef, s.SnapshotID)}, "", nil
		}
	}
	aside, err := c.convertAside(ctx, t, base)
	if aside == nil || err != nil {
		return nil, "some equality deletes were not converted", err
	}
	return []table.Update{table.NewAddSnapshotUpdate(aside), moveRef(m, name, table.TagRef, c.ID)}, "", nil
}

// convertAside writes the snapshot that the conversion would have been on base, unless that still has equality deletes.
func (c *commit) convertAside(ctx context.Context, t *catalog.Table, base *table.Snapshot) (*table.Snapshot, error) {
	c.aside = base
	h, err := c.readHead(ctx, t)
	if err != nil {
		return nil, err
	}
	ch, _, err := c.validChunks(ctx, h)
	if err != nil {
		return nil, err
	}
	if _, err := c.retire(ctx, h, &ch); err != nil || len(ch.chunks) == 0 {
		return nil, err
	}
	list, err := c.write(ctx, h, ch)
	if err != nil {
		return nil, err
	}
	if found, err := c.hasEqualityDeletes(ctx, t, list); found || err != nil {
		return nil, err
	}
	return newSnapshot(ctx, t, base, c.ID, c.now(), list, c.summary(base, ch))
}

func (c *commit) hasEqualityDeletes(ctx context.Context, t *catalog.Table, list []iceberg.ManifestFile) (found bool, _ error) {
	list = manifests.Select(list, iceberg.ManifestContentDeletes, everyManifest)
	err := c.reader.Each(ctx, t.Store, list, manifests.WithoutMetrics, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		found = found || (manifests.Live(entry) && entry.DataFile().ContentType() == iceberg.EntryContentEqDeletes)
		return nil
	})
	return found, err
}
