package due

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/policy"
)

type settings = map[policy.Key]string

var noon = time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC)

// enabled is a policy that turns every task on, with some keys changed.
func enabled(changed settings, properties map[string]string) policy.Policy {
	stored := map[string]string{}
	base := settings{
		policy.WrittenEnable: "on", policy.CowCompact: "on",
		policy.LifecycleEnable: "on", policy.LifecycleExpiration: "30", policy.LifecycleField: "day",
	}
	for _, keys := range []settings{base, changed} {
		for key, value := range keys {
			stored[string(key)] = value
		}
	}
	return policy.Resolve(policy.Level{Source: policy.FromTable, Stored: stored, Properties: properties})
}

func TestRulings(t *testing.T) {
	shared := map[string]string{"gc.enabled": "false"}
	justRan := Task{Started: noon.Add(-time.Minute)}
	ranThisMorning := Task{Settled: &Settled{Scanned: noon.Add(-time.Hour), Options: LifecycleOptions(enabled(nil, nil))}}
	for _, c := range []struct {
		name       string
		rule       func(Facts) Ruling
		set        settings
		properties map[string]string
		facts      Facts
		code       Code
		verdict    Verdict
	}{
		{name: "expiry runs when it is on", rule: MayExpire},
		{name: "expiry keeps its interval", rule: MayExpire, facts: Facts{Task: justRan}, code: TooRecent, verdict: Wait},
		{name: "a pass does not", rule: MayExpire, facts: Facts{Task: justRan, Mode: Pass}},
		{name: "nor does the first real run after a dry one", rule: MayExpire, facts: Facts{Task: Task{Started: noon, Rehearsed: true}}},
		{name: "a failed clean-up backs off", rule: MayRemoveOrphans, facts: Facts{Task: Task{Failures: 1, Failed: noon}}, code: BackingOff, verdict: Wait},
		{name: "clean-up has a switch", rule: MayRemoveOrphans, set: settings{policy.DeleteEnable: "off"}, code: SwitchedOff, verdict: Skip},
		{name: "which a command ignores", rule: MayRemoveOrphans, set: settings{policy.DeleteEnable: "off"}, facts: Facts{Mode: Manual}},
		{name: "shared files are no fault of the service's", rule: MayExpire, properties: shared, code: SharedFiles, verdict: Skip},
		{name: "but an error to a command", rule: MayExpire, properties: shared, facts: Facts{Mode: Manual}, code: SharedFiles, verdict: Blocked},
		{name: "an invalid retention stops expiry", rule: MayExpire, set: settings{policy.RetainLast: "some"}, code: InvalidPolicy, verdict: Blocked},

		{name: "manifests are rewritten when compaction is on", rule: MayRewriteManifests},
		{name: "and not otherwise", rule: MayRewriteManifests, set: settings{policy.CompactEnable: "off"}, code: OffWithCompaction, verdict: Skip},

		{name: "lifecycle runs when it is on", rule: MayRemoveRows},
		{name: "once a day", rule: MayRemoveRows, facts: Facts{Task: ranThisMorning}, code: RanToday, verdict: Skip},
		{name: "or when its age changes", rule: MayRemoveRows, set: settings{policy.LifecycleExpiration: "7"}, facts: Facts{Task: ranThisMorning}},
		{
			name: "even a command needs its switch", rule: MayRemoveRows, set: settings{policy.LifecycleEnable: "off"},
			facts: Facts{Mode: Manual}, code: SwitchedOff, verdict: Blocked,
		},
		{name: "but a preview does not", rule: MayRemoveRows, set: settings{policy.LifecycleEnable: "off"}, facts: Facts{Mode: Manual, Preview: true}},
		{name: "no row goes from shared files", rule: MayRemoveRows, properties: shared, code: SharedFiles, verdict: Skip},

		{name: "a running compaction has spent its interval", rule: MayCommitCompaction, facts: Facts{Task: justRan}},
		{name: "but stops at a window that has moved", rule: MayCommitCompaction, set: settings{policy.CompactWindow: "1-2"}, code: WindowClosed},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.facts.Now = noon
			c.facts.Policy = enabled(c.set, c.properties)
			ruling := c.rule(c.facts)
			require.Equal(t, c.code, ruling.Code, ruling.Reason(c.facts.Policy))
			require.Equal(t, c.verdict, ruling.Verdict)
			require.Equal(t, ruling.Allows(), ruling.Reason(c.facts.Policy) == "", "a refusal has words")
		})
	}
}

func TestWhatStopsARunningCleanUp(t *testing.T) {
	orphans := job.Cleanup{OrphanAge: 72 * time.Hour, OlderThan: noon.Add(-72 * time.Hour)}
	for _, c := range []struct {
		name  string
		set   settings
		order job.Cleanup
		code  Code
	}{
		{name: "nothing, under the same policy", order: orphans},
		{name: "its switch", set: settings{policy.DeleteEnable: "off"}, code: SwitchedOff},
		{name: "not its switch, if a person asked", set: settings{policy.DeleteEnable: "off"}, order: job.Cleanup{Requested: true}},
		{name: "a dry run, whoever asked", set: settings{policy.DryRun: "on"}, order: job.Cleanup{Requested: true}, code: NoDeletionInDryRun},
		{name: "not a dry run, if it is one", set: settings{policy.DryRun: "on"}, order: job.Cleanup{DryRun: true}},
		{name: "a higher age for orphans", set: settings{policy.OrphanMinAge: "96"}, order: orphans, code: OrphanAgeRaised},
		{name: "not a lower one", set: settings{policy.OrphanMinAge: "48"}, order: orphans},
	} {
		t.Run(c.name, func(t *testing.T) {
			require.Equal(t, c.code, mayGoOnCleaning(enabled(c.set, nil), c.order, noon).Code)
		})
	}
}
