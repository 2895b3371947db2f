package expiry

import (
	"cmp"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/expiry/listing"
)

// listed bounds a Listing.
const listed = 100

// List returns the plan's listing. The newest snapshots come first, because they are the likeliest to be missed.
func (p Plan) List() listing.Listing {
	newest := slices.Clone(p.Snapshots)
	slices.Reverse(newest)
	slices.SortStableFunc(newest, func(a, b table.Snapshot) int { return cmp.Compare(b.TimestampMs, a.TimestampMs) })
	l := listing.Listing{Snapshots: []listing.Listed{}, Refs: p.Refs[:min(len(p.Refs), listed)], Kept: len(p.Kept)}
	for _, s := range newest[:min(len(newest), listed)] {
		entry := listing.Listed{ID: s.SnapshotID, At: time.UnixMilli(s.TimestampMs).UTC()}
		if s.Summary != nil {
			entry.Operation = string(s.Summary.Operation)
		}
		l.Snapshots = append(l.Snapshots, entry)
	}
	l.Omitted = len(newest) - len(l.Snapshots)
	l.RefsOmitted = len(p.Refs) - len(l.Refs)
	return l
}

// Brief returns the plan with only the operation left of each summary. The rest is most of a table's metadata,
// which a command would otherwise hold for as long as its job runs. Never store or remove by a brief plan.
func (p Plan) Brief() Plan {
	p.Snapshots = slices.Clone(p.Snapshots)
	for i, s := range p.Snapshots {
		if s.Summary != nil {
			p.Snapshots[i].Summary = &table.Summary{Operation: s.Summary.Operation}
		}
	}
	return p
}
