package advice

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"sinter/shared/job"
	"sinter/shared/policy"
)

// Effect says what a one-off task is about to do, for someone who has to agree before it is planned.
func Effect(kind job.Kind, p policy.Policy, order job.Order) string {
	if removes := kind != job.Compaction && kind != job.Manifests; removes && p.Nessie {
		return "Removes nothing: the table is in Nessie, whose other branches may use its files."
	}
	if p.Enabled(policy.DryRun) {
		return fmt.Sprintf("Only reports, as a dry run (%s).", p.Describe(policy.DryRun))
	}
	return realEffect(kind, p, order)
}

func realEffect(kind job.Kind, p policy.Policy, order job.Order) string {
	value := func(key policy.Key) string { return p.Settings[key].Value }
	older := func(key policy.Key, unit string) string {
		if order.OlderThan.IsZero() {
			return fmt.Sprintf("older than %s %s", value(key), unit)
		}
		return "from before " + order.OlderThan.UTC().Format(time.DateTime) + " UTC"
	}
	kept, grace := value(policy.RetainLast), value(policy.DeleteGrace)
	if order.RetainLast > 0 {
		kept = strconv.Itoa(order.RetainLast)
	}
	if order.Grace != nil {
		grace = fmt.Sprintf("%.0f", order.Grace.Minutes())
	}
	deleted := fmt.Sprintf("They are deleted after %s minutes, and cannot be brought back.", grace)
	switch kind {
	case job.Compaction:
		return fmt.Sprintf("Merges small files and applies deletes, with the strategy %s. The switches, the window and the daily cap do not apply.", cmp.Or(order.Strategy, value(policy.Strategy)))
	case job.Expiry:
		return fmt.Sprintf("Removes the snapshots %s, but for the last %s of each branch, and finds the files that only they use. %s", older(policy.BeforeDays, "days"), kept, deleted)
	case job.Orphans:
		return fmt.Sprintf("Finds the files %s that no snapshot uses. %s", older(policy.OrphanMinAge, "hours"), deleted)
	case job.Lifecycle:
		return fmt.Sprintf("Removes the rows whose column %s is more than %s days old, if lifecycle is enabled. Once their snapshots expire, they cannot be brought back.",
			value(policy.LifecycleField), value(policy.LifecycleExpiration))
	}
	return "Rewrites small manifests into few, clustered by partition. No data file changes."
}
