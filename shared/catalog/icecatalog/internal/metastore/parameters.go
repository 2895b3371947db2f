package metastore

import (
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
)

// totals are Hive's names for the totals of a snapshot's summary.
var totals = map[string]string{"numFiles": "total-data-files", "numRows": "total-records", "totalSize": "total-files-size"}

// checkChange refuses what would change the entry's columns or location, which are left as they are. No task does that.
func checkChange(base, next table.Metadata) error {
	same := base.Location() == next.Location() && base.CurrentSchema().ID == next.CurrentSchema().ID &&
		base.DefaultPartitionSpec() == next.DefaultPartitionSpec() && base.DefaultSortOrder() == next.DefaultSortOrder()
	if !same {
		return errors.New("in a Hive Metastore, sinter cannot change a table's location, schema, partition spec or sort order")
	}
	return nil
}

// parametersAfter returns an entry's parameters as Iceberg's Java library leaves them after the same commit.
// Java also copies the properties that have not changed, but an entry that lacks those was made by an engine that does not want them.
func (s settings) parametersAfter(stored map[string]string, commit Commit) (map[string]string, error) {
	if stored["metadata_hash"] != "" || stored["encryption.key-id"] != "" {
		return nil, errors.New("its entry says that it is encrypted, and sinter does not change encrypted tables")
	}
	parameters := maps.Clone(stored)
	copyChanged(parameters, commit.Base.Properties(), commit.Next.Properties())
	s.describeHead(parameters, commit.Next)
	if !s.keepStats {
		delete(parameters, "COLUMN_STATS_ACCURATE")
		parameters[doNotUpdateStats] = "true"
	}
	parameters["table_type"] = stored["table_type"]
	parameters[locationParameter] = commit.NextLocation
	parameters["previous_metadata_location"] = commit.BaseLocation
	return parameters, nil
}

func copyChanged(parameters, before, after map[string]string) {
	for key := range before {
		if _, kept := after[key]; !kept {
			delete(parameters, parameterFor(key))
		}
	}
	for key, value := range after {
		old, had := before[key]
		changed := !had || old != value
		if changed && !strings.EqualFold(key, "hive.metastore.table.owner") {
			parameters[parameterFor(key)] = value
		}
	}
}

func parameterFor(property string) string {
	if property == "gc.enabled" {
		return "external.table.purge"
	}
	return property
}

func (s settings) describeHead(parameters map[string]string, m table.Metadata) {
	const id, timestamp, summary = "current-snapshot-id", "current-snapshot-timestamp-ms", "current-snapshot-summary"
	for _, key := range []string{id, timestamp, summary} {
		delete(parameters, key)
	}
	parameters["snapshot-count"] = strconv.Itoa(len(borrow.Snapshots(m)))
	head := m.CurrentSnapshot()
	if head == nil {
		return
	}
	if s.parameterSize > 0 {
		parameters[id] = strconv.FormatInt(head.SnapshotID, 10)
		parameters[timestamp] = strconv.FormatInt(head.TimestampMs, 10)
	}
	if head.Summary == nil {
		return
	}
	for parameter, key := range totals {
		if total, has := head.Summary.Properties[key]; has {
			parameters[parameter] = total
		}
	}
	text, _ := json.Marshal(head.Summary.Properties) // strings cannot fail
	if len(text) <= s.parameterSize {
		parameters[summary] = string(text)
	}
}
