package snapshottest

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/names"
)

// Nessie imitates what that catalog shows of a table: the current snapshot, without its parent or any log.
type Nessie struct{ catalog.Catalog }

// Load implements catalog.Catalog.
func (n Nessie) Load(ctx context.Context, name names.Table) (*catalog.Table, error) {
	t, err := n.Catalog.Load(ctx, name)
	if err != nil {
		return nil, err
	}
	shown := *t
	shown.Derived = nil
	shown.Metadata, err = withoutHistory(t.Metadata)
	return &shown, err
}

// Commit implements catalog.Catalog.
func (n Nessie) Commit(ctx context.Context, base *catalog.Table, requirements []table.Requirement, updates []table.Update) error {
	whole, err := n.Catalog.Load(ctx, base.Name)
	if err != nil {
		return err
	}
	if whole.MetadataLocation != base.MetadataLocation {
		return errors.New("the branch has moved")
	}
	return n.Catalog.Commit(ctx, whole, requirements, updates)
}

func withoutHistory(m table.Metadata) (table.Metadata, error) {
	data, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	var stored map[string]json.RawMessage
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	shown := map[string]any{}
	for key, value := range stored {
		shown[key] = value
	}
	delete(shown, "snapshot-log")
	delete(shown, "metadata-log")
	if current := m.CurrentSnapshot(); current != nil {
		head := *current
		head.ParentSnapshotID = nil
		shown["snapshots"] = []table.Snapshot{head}
	}
	props := map[string]string{"nessie.commit.id": "2e1cfa82"}
	for key, value := range m.Properties() {
		props[key] = value
	}
	shown["properties"] = props
	data, err = json.Marshal(shown)
	if err != nil {
		return nil, err
	}
	return table.ParseMetadataBytes(data)
}
