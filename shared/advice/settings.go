package advice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"
	"github.com/dustin/go-humanize/english"

	"sinter/shared/borrow"
	"sinter/shared/health"
	"sinter/shared/policy"
)

func (f Facts) property(key string) string { return strings.TrimSpace(f.Metadata.Properties()[key]) }

func (f Facts) is(key, value string) bool { return strings.EqualFold(f.property(key), value) }

func (f Facts) describe(keys ...string) string {
	var parts []string
	for _, key := range keys {
		parts = append(parts, key+"="+cmp.Or(f.property(key), "(unset)"))
	}
	return strings.Join(parts, ", ")
}

// unlessMissing passes if no property has to be set.
func (f Facts) unlessMissing(missing map[string]string, measured, cause string) Check {
	if len(missing) == 0 {
		return Check{Status: Pass, Measured: measured}
	}
	return Check{Status: Fail, Measured: measured, Cause: cause, Properties: missing, Command: f.command("check", "--fix"), SQL: f.alter(missing)}
}

// leftToNessie stands for each check whose fix would delete what other branches may use.
var leftToNessie = Check{Status: Skip, Measured: "the table is in Nessie, where nessie-gc removes what no branch uses"}

func metadataCleanup(f Facts) Check {
	if f.Policy.Nessie {
		return leftToNessie
	}
	const enabled, versions = table.MetadataDeleteAfterCommitEnabledKey, table.MetadataPreviousVersionsMaxKey
	missing := map[string]string{}
	if !f.is(enabled, "true") {
		missing[enabled] = "true"
	}
	if f.property(versions) == "" {
		missing[versions] = "100"
	}
	return f.unlessMissing(missing, f.describe(enabled, versions), "every commit leaves a metadata file behind")
}

func (f Facts) upserts() bool {
	return f.is("write.upsert.enabled", "true") || slices.ContainsFunc(borrow.Snapshots(f.Metadata), func(s table.Snapshot) bool {
		total, _ := health.Count(&s, "total-equality-deletes")
		return total > 0
	})
}

func bloomFilter(f Facts) Check {
	schema := f.Metadata.CurrentSchema()
	ids := schema.IdentifierFieldIDs
	if len(ids) == 0 || !f.upserts() {
		return Check{Status: Skip, Measured: "not an upsert table with identifier fields"}
	}
	if f.is(formatKey, "orc") || f.is(formatKey, "avro") {
		return Check{Status: Skip, Measured: "the table is not written as Parquet (" + f.describe(formatKey) + ")"}
	}
	var keys []string
	missing := map[string]string{}
	for _, id := range ids[:min(len(ids), 2)] {
		name, _ := schema.FindColumnName(id)
		key := "write.parquet.bloom-filter-enabled.column." + name
		keys = append(keys, key)
		if !f.is(key, "true") {
			missing[key] = "true"
		}
	}
	return f.unlessMissing(missing, f.describe(keys...), "without filters on its keys, every row group is read to find one; restart the writer after the fix")
}

func metricsFull(f Facts) Check {
	const key = "write.metadata.metrics.default"
	if strings.EqualFold(cmp.Or(f.property("write.delete.format.default"), f.property(formatKey)), "avro") {
		return Check{Status: Skip, Measured: "deletes are written as Avro, for which Java's writers record no bounds"}
	}
	missing := map[string]string{}
	if !f.is(key, "full") {
		missing[key] = "full"
	}
	return f.unlessMissing(missing, f.describe(key), "truncated bounds cannot tell which data file a delete file belongs to")
}

// switchedOn passes if the master switch and this one are on.
func (f Facts) switchedOn(own policy.Key, cause string) Check {
	off := map[string]string{}
	arguments := []string{}
	measured := ""
	for _, key := range []policy.Key{own, policy.WrittenEnable} {
		if !f.Policy.Enabled(key) {
			off[string(key)] = "enable"
			arguments = append(arguments, string(key)+"=enable")
			measured = f.Policy.Describe(key)
		}
	}
	if len(off) == 0 {
		return Check{Status: Pass, Measured: "on"}
	}
	return Check{Status: Fail, Measured: measured, Cause: cause, Command: f.command("policy set --table", arguments...), SQL: f.alter(off)}
}

func compactionOn(f Facts) Check {
	if !f.MergeOnRead {
		return Check{Status: Skip, Measured: "the table is copy-on-write"}
	}
	if f.is(formatKey, "orc") {
		return Check{Status: Skip, Measured: "the table is written as ORC, which sinter does not compact"}
	}
	cause := "deletes are never merged, so reads slow down"
	if totals := f.totals(); totals.Unknown == "" {
		cause += "; the table has " + english.Plural(int(totals.DeleteFiles), "delete file", "") + " now"
	}
	return f.mindingORC(f.switchedOn(policy.CompactEnable, cause))
}

func cleanupOn(cause string) func(Facts) Check {
	return func(f Facts) Check {
		if f.Policy.Nessie {
			return leftToNessie
		}
		if f.Policy.DeletionForbidden {
			return Check{Status: Fail, Measured: f.describe("gc.enabled"), Cause: cause + "; set gc.enabled to true only if no other table uses these files"}
		}
		return f.switchedOn(policy.DeleteEnable, cause)
	}
}
