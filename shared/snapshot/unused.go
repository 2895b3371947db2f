package snapshot

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
	"sinter/shared/catalog"
	"sinter/shared/expiry"
	"sinter/shared/manifests"
	"sinter/shared/names"
	"sinter/shared/prefetch"
)

const listsAhead = 16

// Uses finds the schemas and partition specs that snapshots use. It reads each manifest list once, however often it is asked.
type Uses struct {
	read map[int64]listUse
}

type listUse struct {
	snapshot int64
	specs    []int
	deletes  bool
	err      error
}

// Unused returns what none of a table's snapshots uses, leaving out those for which gone is true. gone may be nil.
func (u *Uses) Unused(ctx context.Context, t *catalog.Table, gone map[int64]bool) (expiry.Unused, error) {
	snapshots := slices.DeleteFunc(borrow.Snapshots(t.Metadata), func(s table.Snapshot) bool { return gone[s.SnapshotID] })
	if err := u.readLists(ctx, t, snapshots); err != nil {
		return expiry.Unused{}, err
	}
	use := expiry.Use{Schemas: map[int]bool{}, Specs: map[int]bool{}}
	for _, s := range snapshots {
		if s.SchemaID != nil {
			use.Schemas[*s.SchemaID] = true
		}
		list := u.read[s.SnapshotID]
		for _, spec := range list.specs {
			use.Specs[spec] = true
		}
		use.Deletes = use.Deletes || list.deletes
	}
	return expiry.FindUnused(t.Metadata, use), nil
}

func (u *Uses) readLists(ctx context.Context, t *catalog.Table, snapshots []table.Snapshot) error {
	if u.read == nil {
		u.read = map[int64]listUse{}
	}
	unread := slices.DeleteFunc(slices.Clone(snapshots), func(s table.Snapshot) bool {
		_, done := u.read[s.SnapshotID]
		return done
	})
	read := func(s table.Snapshot) listUse {
		list, err := manifests.WholeList(ctx, t.Store, t.Metadata, &s)
		use := listUse{snapshot: s.SnapshotID, err: err}
		for _, m := range list {
			if spec := int(m.PartitionSpecID()); !slices.Contains(use.specs, spec) {
				use.specs = append(use.specs, spec)
			}
			use.deletes = use.deletes || m.ManifestContent() == iceberg.ManifestContentDeletes
		}
		return use
	}
	for use := range prefetch.Ordered(ctx, slices.Values(unread), listsAhead, read) {
		if use.err != nil {
			return use.err
		}
		u.read[use.snapshot] = use
	}
	return ctx.Err()
}

// RemoveUnused commits the removal of the schemas and partition specs that no snapshot uses.
// admit is called on the very metadata that each attempt replaces. After an error, call it again.
func (p Producer) RemoveUnused(ctx context.Context, name names.Table, admit func(*catalog.Table) error) (removed expiry.Unused, dropped []string, err error) {
	var uses Uses
	dropped, err = p.retry(ctx, name, func(t *catalog.Table) ([]table.Requirement, []table.Update, error) {
		if err := admit(t); err != nil {
			return nil, nil, err
		}
		unused, err := uses.Unused(ctx, t, nil)
		if err != nil || unused.Empty() {
			return nil, nil, err
		}
		removed = unused
		m := t.Metadata
		requirements := append(onRefs(m), table.AssertCurrentSchemaID(m.CurrentSchema().ID), table.AssertDefaultSpecID(m.DefaultPartitionSpec()))
		var updates []table.Update
		if len(unused.Specs) > 0 {
			updates = append(updates, table.NewRemoveSpecUpdate(unused.Specs))
		}
		if len(unused.Schemas) > 0 {
			updates = append(updates, table.NewRemoveSchemasUpdate(unused.Schemas))
		}
		return requirements, updates, nil
	})
	return removed, dropped, err
}
