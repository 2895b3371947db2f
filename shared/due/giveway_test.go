package due

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/policy"
)

var midday = time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC)

func factsWith(keys map[policy.Key]string) Facts {
	stored := map[string]string{string(policy.WrittenEnable): "enable"}
	for key, value := range keys {
		stored[string(key)] = value
	}
	return Facts{Policy: policy.Resolve(policy.Level{Source: policy.FromCatalog, Stored: stored}), MergeOnRead: true, Now: midday}
}

// statements are count commits a gap apart, of which the last was some time ago.
func statements(count int, gap, ago time.Duration) (all []Statement) {
	for i := range count {
		all = append(all, Statement{Snapshot: int64(i), At: midday.Add(-ago - time.Duration(count-1-i)*gap)})
	}
	return all
}

func TestGiveWay(t *testing.T) {
	const second, minute = time.Second, time.Minute
	oneFailed := append(statements(8, 20*minute, 55*minute), statements(2, 20*minute, minute)...)
	for _, c := range []struct {
		name         string
		statements   []Statement
		risked       time.Duration
		mode         Mode
		keys         map[policy.Key]string
		holds, risks bool
	}{
		{name: "two statements are no habit", statements: statements(2, minute, second)},
		{name: "nor are daily ones", statements: statements(9, 24*time.Hour, 9*time.Hour)},
		{name: "back to back, they are left alone", statements: statements(9, minute, second), holds: true},
		{name: "by a pass too", statements: statements(9, minute, second), mode: Pass, holds: true},
		{name: "but not by a command", statements: statements(9, minute, second), mode: Manual},
		{name: "nor if that is off", statements: statements(9, minute, second), keys: map[policy.Key]string{policy.GiveWay: "disable"}},
		{name: "until they stop", statements: statements(9, minute, 4*minute)},
		{name: "or 60 have gone by", statements: statements(62, minute, second), risks: true},
		{name: "since the last round", statements: statements(99, minute, second), risked: 59 * minute, holds: true},
		{name: "with pauses, a round follows a statement", statements: statements(9, 20*minute, minute), risks: true},
		{name: "and does not start later", statements: statements(9, 20*minute, 6*minute), holds: true},
		{name: "unless it is a pass", statements: statements(9, 20*minute, 6*minute), mode: Pass, risks: true},
		{name: "or the moment has been missed 60 times", statements: statements(62, 20*minute, 6*minute), risks: true},
		{name: "a statement that came late shows that there is no pause", statements: oneFailed, risked: 54 * minute, holds: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := factsWith(c.keys)
			f.Habits.Statements, f.Mode = c.statements, c.mode
			if c.risked > 0 {
				f.Task.Risked = midday.Add(-c.risked)
			}
			hold := GiveWay(f)
			require.Equal(t, [2]bool{c.holds, c.risks}, [2]bool{hold.Statements != nil, hold.Risks})
			require.Equal(t, c.holds, hold.Until.After(midday))
		})
	}
}

func TestACommitThatHasMissedItsMomentWaitsForTheNextStatement(t *testing.T) {
	for _, c := range []struct {
		name         string
		ago, running time.Duration
		attended     bool
		next         time.Time
	}{
		{name: "in time", ago: 2 * time.Minute, running: time.Minute},
		{name: "too late", ago: 8 * time.Minute, running: 7 * time.Minute, next: midday.Add(12 * time.Minute)},
		{name: "a pass cannot wait", ago: 8 * time.Minute, running: 7 * time.Minute, attended: true},
		{name: "nor does anything for long", ago: 8 * time.Minute, running: 47 * time.Minute},
	} {
		f := factsWith(nil)
		f.Habits.Statements = statements(9, 20*time.Minute, c.ago)
		f.Task.Risked = midday.Add(-c.running)
		require.Equal(t, c.next, MayLandCompaction(f, job.Job{Started: f.Task.Risked, Attended: c.attended}).Next, c.name)
	}
}

func TestMayMoveMain(t *testing.T) {
	ago := func(hours float64) time.Time { return midday.Add(-time.Duration(hours * float64(time.Hour))) }
	for _, c := range []struct {
		name    string
		work    Unpublished
		mode    Mode
		hours   string
		verdict Verdict
		says    string
	}{
		{"staged work", Unpublished{Snapshot: 7, Began: ago(2), Audited: true}, Automatic, "24", Wait, "staged snapshot 7 can be published, until 2026-01-16 10:00:00 UTC"},
		{"stops a command too", Unpublished{Snapshot: 7, Began: ago(2), Audited: true}, Manual, "24", Blocked, "sinter.wap.max-wait-hours=24"},
		{"but not for ever", Unpublished{Began: ago(24), Audited: true}, Automatic, "24", "", ""},
		{"and not at all with 0", Unpublished{Began: ago(-0.1), Audited: true}, Automatic, "0", "", ""},
		{"any branch that is ahead", Unpublished{Branch: "dev", Began: ago(2)}, Pass, "24", Wait, `branch "dev"`},
		{"which a command overrules", Unpublished{Branch: "dev", Began: ago(2)}, Manual, "24", "", ""},
	} {
		f := factsWith(map[policy.Key]string{policy.PublishWait: c.hours})
		f.Mode, f.Habits.Unpublished = c.mode, []Unpublished{c.work}
		ruling := MayMoveMain(f)
		require.Equal(t, c.verdict, ruling.Verdict, c.name)
		require.Contains(t, ruling.Reason(f.Policy), c.says, c.name)
	}
}

func TestCompactionGetsATurnAfterALongConversion(t *testing.T) {
	f := factsWith(nil)
	f.Habits = Habits{EqualityDeletes: true, Overwrites: true}
	f.Task = Task{Started: midday.Add(-time.Hour), Last: Ran{At: midday.Add(-time.Second)}}
	require.Equal(t, TooRecent, MayConvert(f).Code)
}

func TestMayConvert(t *testing.T) {
	type keys = map[policy.Key]string
	upserted, deleted := Habits{EqualityDeletes: true, Overwrites: true}, Habits{EqualityDeletes: true}
	for _, c := range []struct {
		name    string
		habits  Habits
		keys    keys
		mode    Mode
		started time.Duration
		code    Code
	}{
		{name: "an upsert table", habits: upserted},
		{name: "every ten minutes", habits: upserted, started: 9 * time.Minute, code: TooRecent},
		{name: "or at a pass", habits: upserted, started: time.Minute, mode: Pass},
		{name: "in the window", habits: upserted, keys: keys{policy.CompactWindow: "01:00-02:00"}, code: OutsideWindow},
		{name: "no equality deletes", habits: Habits{Overwrites: true}, code: NotSetUp},
		{name: "readers that have never met an overwrite", habits: deleted, code: NoOverwrites},
		{name: "unless it is enabled", habits: deleted, keys: keys{policy.ConvertDeletes: "enable"}},
		{name: "or a tag is wanted", habits: deleted, keys: keys{policy.ConvertTag: "converted"}},
		{name: "a threshold keeps its meaning", habits: upserted, keys: keys{policy.DeleteFileThreshold: "10"}, code: ThresholdIsSet},
		{name: "beside a compactor that may not check", habits: Habits{EqualityDeletes: true, Overwrites: true, UnknownCompactor: true}, code: UnknownCompactor},
		{name: "switched off", habits: upserted, keys: keys{policy.ConvertDeletes: "off"}, code: SwitchedOff},
		{name: "with compaction", habits: upserted, keys: keys{policy.CompactEnable: "off"}, code: SwitchedOff},
		{name: "but not for a command", keys: keys{policy.ConvertDeletes: "off"}, mode: Manual},
		{name: "main is no tag", habits: upserted, keys: keys{policy.ConvertTag: "main"}, code: InvalidPolicy},
	} {
		f := factsWith(c.keys)
		f.Habits, f.Mode = c.habits, c.mode
		if c.started > 0 {
			f.Task.Started = midday.Add(-c.started)
		}
		require.Equal(t, c.code, MayConvert(f).Code, c.name)
	}
}
