package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/health"
	"sinter/shared/manifests"
)

const notAllConverted = "some equality deletes were not converted"

// TagBase moves r's tag to its Base, if that has no equality deletes. It is for when there is nothing to convert.
func (p Producer) TagBase(ctx context.Context, r Replace) (outcome Outcome, err error) {
	c := &commit{Replace: r, now: p.Now}
	outcome.Dropped, err = p.retry(ctx, r.Table, func(t *catalog.Table) (_ []table.Requirement, _ []table.Update, err error) {
		outcome.Untagged, err = c.checkBase(ctx, t)
		ref, _ := health.Ref(t.Metadata, r.Tag)
		if err != nil || outcome.Untagged != "" || ref.SnapshotID == r.Base.SnapshotID {
			return nil, nil, err
		}
		outcome.Forbidden, err = c.admit(ctx, t)
		if err != nil || outcome.Forbidden != "" {
			return nil, nil, err
		}
		return r.onTag(t), []table.Update{moveRef(t.Metadata, r.Tag, table.TagRef, r.Base.SnapshotID)}, nil
	})
	if errors.Is(err, catalog.ErrNotFound) {
		return Outcome{Untagged: tableGone}, nil
	}
	return outcome, err
}

// checkBase says why the tag cannot go on Base, and is otherwise empty.
func (c *commit) checkBase(ctx context.Context, t *catalog.Table) (string, error) {
	if reason := cmp.Or(c.checkTable(t.Metadata, c.now()), c.checkTag(t.Metadata)); reason != "" {
		return reason, nil
	}
	list, err := listOf(ctx, t, t.Metadata.SnapshotByID(c.Base.SnapshotID))
	if err != nil {
		return "", err
	}
	if found, err := c.hasEqualityDeletes(ctx, t, list); found || err != nil {
		return notAllConverted, err
	}
	return "", nil
}

func (r Replace) checkTag(m table.Metadata) string {
	if ref, exists := health.Ref(m, r.Tag); exists && ref.SnapshotRefType != table.TagRef {
		return fmt.Sprintf("%q is a branch", r.Tag)
	}
	if m.SnapshotByID(r.Base.SnapshotID) == nil {
		return "the planned snapshot has expired"
	}
	return ""
}

func (r Replace) onTag(t *catalog.Table) []table.Requirement {
	if r.Tag == "" {
		return nil
	}
	var was *int64
	if ref, exists := health.Ref(t.Metadata, r.Tag); exists {
		was = &ref.SnapshotID
	}
	return []table.Requirement{table.AssertRefSnapshotID(r.Tag, was)}
}

// commitWithTag returns the updates that commit a conversion and move its tag, or say why that stays.
//
// If writers have added equality deletes meanwhile, the tag gets a snapshot on no branch: Base with the conversion.
// That has to be in the same commit. By itself it would take a sequence number and leave main, which older REST servers
// do not report to a writer as a conflict.
func (c *commit) commitWithTag(ctx context.Context, t *catalog.Table, own draft) (_ []table.Update, untagged string, _ error) {
	untagged = c.checkTag(t.Metadata)
	found, err := c.hasEqualityDeletes(ctx, t, own.list)
	if err != nil {
		return nil, "", err
	}
	target := c.ID
	var before []table.Update
	if found && untagged == "" {
		aside, err := c.convertAside(ctx, t, own.now)
		if err != nil {
			return nil, "", err
		}
		if aside == nil {
			untagged = notAllConverted
		} else {
			target = aside.SnapshotID
			before = []table.Update{table.NewAddSnapshotUpdate(aside)}
			own.after = 1
		}
	}
	updates, err := addSnapshot(ctx, t, c.branch(), own)
	if untagged == "" {
		updates = append(updates, moveRef(t.Metadata, c.Tag, table.TagRef, target))
	}
	return append(before, updates...), untagged, err
}

// convertAside writes the snapshot that the conversion would have been on Base, unless that still has equality deletes.
func (c *commit) convertAside(ctx context.Context, t *catalog.Table, now time.Time) (*table.Snapshot, error) {
	if c.onBase == nil {
		c.onBase = &commit{Replace: c.Replace, now: c.now, aside: t.Metadata.SnapshotByID(c.Base.SnapshotID)}
		c.onBase.ID = c.ID/2 + 1
	}
	a := c.onBase
	h, err := a.readHead(ctx, t)
	if err != nil {
		return nil, err
	}
	ch, _, err := a.validChunks(ctx, h)
	if err != nil {
		return nil, err
	}
	if _, err := a.retire(ctx, h, &ch); err != nil || len(ch.chunks) == 0 {
		return nil, err
	}
	list, err := a.write(ctx, h, ch)
	if err != nil {
		return nil, err
	}
	if found, err := a.hasEqualityDeletes(ctx, t, list); found || err != nil {
		return nil, err
	}
	s, err := draft{id: a.ID, now: now, list: list, summary: a.summary(a.aside, ch)}.write(ctx, t, a.aside)
	if err != nil || orZero(s.AddedRows) > 0 { // just after an upgrade, both snapshots would hand out the same row ids
		return nil, err
	}
	return s, nil
}

func (c *commit) hasEqualityDeletes(ctx context.Context, t *catalog.Table, list []iceberg.ManifestFile) (found bool, _ error) {
	list = manifests.Select(list, iceberg.ManifestContentDeletes, everyManifest)
	err := c.reader.Each(ctx, t.Store, list, manifests.WithoutMetrics, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		found = found || (manifests.Live(entry) && entry.DataFile().ContentType() == iceberg.EntryContentEqDeletes)
		return nil
	})
	return found, err
}
