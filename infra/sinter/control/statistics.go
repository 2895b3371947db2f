package control

import (
	"fmt"

	"sinter/shared/job"
	"sinter/shared/names"
	"sinter/shared/policy"
)

// addStatistics reads the flags that say what statistics to compute.
func (q TaskRequest) addStatistics(order *job.Order) error {
	for _, list := range q.Columns {
		columns, err := names.ColumnList(list)
		if err != nil {
			return fmt.Errorf("--columns: %w", err)
		}
		order.Columns = append(order.Columns, columns...)
	}
	if q.SnapshotID == nil {
		return nil
	}
	id, ok := parseSnapshotID(policy.Unquote(string(*q.SnapshotID)))
	if !ok {
		return fmt.Errorf("--snapshot-id %.50q is not the id of a snapshot; give all its digits, as the table's snapshots list them", *q.SnapshotID)
	}
	order.SnapshotID = &id
	return nil
}
