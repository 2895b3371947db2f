package due

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/policy"
)

func TestCompaction(t *testing.T) {
	type keys = map[policy.Key]string
	now := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC)
	recent := Task{Started: now.Add(-time.Minute)}
	failing := Task{Failures: 3, Failed: now}
	spent := Task{Day: "2026-01-15", DayBytes: 1 << 30}
	for name, c := range map[string]struct {
		set     keys
		facts   Facts
		verdict Verdict
		reason  string
		wait    time.Duration
	}{
		"an enabled table runs":               {verdict: Run},
		"the master switch is named":          {set: keys{policy.WrittenEnable: "off"}, verdict: Skip, reason: "written.enable=disable, from table"},
		"the compaction switch is named":      {set: keys{policy.CompactEnable: "off"}, verdict: Skip, reason: "compact-enable=disable"},
		"copy-on-write needs its own switch":  {set: keys{policy.CowCompact: "off"}, verdict: Skip, reason: "cow-compact-enable"},
		"merge-on-read does not":              {set: keys{policy.CowCompact: "nonsense"}, facts: Facts{MergeOnRead: true}, verdict: Run},
		"an invalid switch is an error":       {set: keys{policy.WrittenEnable: "enabel"}, verdict: Blocked, reason: `"enabel"`},
		"an invalid size stops a command too": {set: keys{policy.TargetFileSize: "big"}, facts: Facts{Mode: Manual}, verdict: Blocked, reason: `"big"`},
		"rounds keep their distance":          {facts: Facts{Task: recent}, verdict: Wait, reason: "min-interval-min", wait: 4 * time.Minute},
		"failures back off":                   {facts: Facts{Task: failing}, verdict: Wait, reason: "3 failures", wait: 4 * time.Minute},
		"a pass waits for no interval":        {facts: Facts{Task: recent, Mode: Pass}, verdict: Run},
		"the window is in the policy's zone": {
			set:   keys{policy.CompactWindow: "01:00-05:00", policy.TimeZone: "Asia/Shanghai"},
			facts: Facts{Mode: Pass}, verdict: Wait, reason: "window", wait: 5 * time.Hour,
		},
		"a spent cap waits for tomorrow": {set: keys{policy.MaxGBPerDay: "1"}, facts: Facts{Task: spent}, verdict: Wait, reason: "cap", wait: 12 * time.Hour},
		"a command ignores switches, window and cap": {
			set:   keys{policy.WrittenEnable: "off", policy.CompactWindow: "1-2", policy.MaxGBPerDay: "1"},
			facts: Facts{Task: spent, Mode: Manual}, verdict: Run,
		},
	} {
		t.Run(name, func(t *testing.T) {
			stored := map[string]string{string(policy.WrittenEnable): "on", string(policy.CowCompact): "on"}
			for key, value := range c.set {
				stored[string(key)] = value
			}
			c.facts.Now, c.facts.Policy = now, policy.Resolve(policy.Level{Source: policy.FromTable, Stored: stored})
			_, decision := Compaction(c.facts)
			require.Equal(t, c.verdict, decision.Verdict, decision.Reason)
			require.Contains(t, decision.Reason, c.reason)
			require.Equal(t, c.wait, max(decision.Next.Sub(now), 0))
		})
	}
}

func TestModeOfARunningJob(t *testing.T) {
	require.Equal(t, Pass, ModeOf(job.Job{Trigger: "commit"}))
	require.Equal(t, Manual, ModeOf(job.Job{Requested: true}))
	require.Equal(t, Manual, ModeOf(job.Job{Trigger: "manual"}), "as an earlier release stored it")
}
