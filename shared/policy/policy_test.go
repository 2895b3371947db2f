package policy

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type kv = map[string]string

func TestValuesAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct {
		key   Key
		want  string
		typed []string
	}{
		{WrittenEnable, "enable", []string{"enable", " Enabled ", "TRUE", "'on'", `" true "`, "“on”", "on\r"}},
		{WrittenEnable, "disable", []string{"disabled", "False", "off"}},
		{TargetFileSize, "134217728", []string{"134217728", "128MB", "128 MiB", "128m", "0.125g"}},
		{Strategy, "zorder", []string{"ZOrder"}},
		{SortOrder, "none", []string{"nulls", "NULLS", ""}},
		{SortOrder, `"a" DESC, "b"`, []string{`"a" DESC, "b"`}},
		{LifecycleFormat, "yyyy-MM-dd", []string{"YYYY-MM-DD"}},
		{CompactWindow, "01:00-05:00", []string{"1:00 - 5:00", "1-5", "01:00–05:00"}},
		{CompactWindow, "always", []string{"Always", "00:00-24:00"}},
		{TimeZone, "America/New_York", []string{"america/new_york"}},
		{TimeZone, "UTC", []string{"utc"}},
		{MaxGBPerDay, "0.5", []string{".50"}},
		{OwnedPrefixes, "s3://a/x/,s3a://b/", []string{"s3://a/x, s3a://b/"}},
	} {
		d, _ := define(c.key)
		for _, text := range c.typed {
			got, err := d.Canonical(text)
			require.NoError(t, err)
			require.Equal(t, c.want, got, text)
		}
	}
}

func TestInvalidValuesNameTheKeyAndTheValue(t *testing.T) {
	for key, typed := range map[Key][]string{
		WrittenEnable:        {"", "enabel"},
		TargetFileSize:       {"128", "-1", "1.5", "12 parsecs", "99999999999999999999"},
		RetainLast:           {"0", "5 days", "1.5", "99999999999999999999"},
		OrphanMinAge:         {"23"},
		DeleteRatioThreshold: {"30", "NaN", "0"},
		CompactWindow:        {"25:00-26:00", "01:00-01:00", "night"},
		TimeZone:             {"Mars/Olympus", "local", ""},
		OwnedPrefixes:        {"folder"},
	} {
		d, _ := define(key)
		for _, text := range typed {
			_, err := d.Canonical(text)
			require.ErrorContains(t, err, `"`+text+`" for `+string(key))
		}
	}
}

func TestEveryDefaultIsCanonicalAndDocumented(t *testing.T) {
	reference, err := os.ReadFile("../../docs/policy.md")
	require.NoError(t, err)
	for _, d := range Definitions {
		got, err := d.Canonical(d.Default)
		require.NoError(t, err)
		require.Equal(t, d.Default, got)
		short := strings.NewReplacer(advancePrefix, "W.", lifecyclePrefix, "L.").Replace(string(d.Key))
		require.True(t, strings.Contains(string(reference), "| `"+short+"` | `"+d.Default+"` |"), short)
	}
}

func TestLookup(t *testing.T) {
	d, err := Lookup(" Min-Input-Files ")
	require.NoError(t, err)
	require.Equal(t, MinInputFiles, d.Key)
	for typed, want := range map[string]string{
		"enable":                        "write it in full",
		"smart-optimizer.writen.enable": "did you mean " + string(WrittenEnable),
		"retain-lst":                    "did you mean " + string(RetainLast),
		"sinter.min-input-files":        "did you mean " + string(MinInputFiles),
	} {
		_, err := Lookup(typed)
		require.ErrorContains(t, err, want)
	}
}

func TestStrongerLevelsOverrideWeakerOnes(t *testing.T) {
	p := Resolve(
		Level{Source: FromCatalog, Stored: kv{string(WrittenEnable): "enable", string(MinInputFiles): "2", string(RetainLast): "7"}},
		Level{Source: FromDatabase, Name: "a", Properties: kv{string(MinInputFiles): "3", string(RetainLast): "8"}},
		Level{Source: FromDatabase, Name: "a.b", Stored: kv{string(MinInputFiles): "4"}},
		Level{Source: FromTable, Name: "a.b.t", Stored: kv{string(Strategy): "sort"}, Properties: kv{string(Strategy): "ZORDER"}},
	)
	require.Equal(t, "catalog", p.Settings[WrittenEnable].Origin())
	require.Equal(t, "database a (property)", p.Settings[RetainLast].Origin())
	require.Equal(t, Setting{Value: "4", Source: FromDatabase, Level: "a.b"}, p.Settings[MinInputFiles])
	require.Equal(t, "zorder", p.Settings[Strategy].Value)
	require.Equal(t, FromDefault, p.Settings[BeforeDays].Source)
	require.Len(t, p.Warnings, 1)
	require.Contains(t, p.Warnings[0], "overrides the stored value sort")
	require.Equal(t, "keep 8 snapshots, expire after 2 days", p.Retention())
}

func TestInheritNoneCutsOffOnlyTheOptimizerKeys(t *testing.T) {
	p := Resolve(
		Level{Source: FromCatalog, Stored: kv{string(WrittenEnable): "enable", string(DryRun): "enable"}},
		Level{Source: FromDatabase, Stored: kv{string(Inherit): "none", string(MinInputFiles): "9"}},
		Level{Source: FromTable},
	)
	require.True(t, p.Disabled(WrittenEnable))
	require.True(t, p.Enabled(DryRun))
	require.Equal(t, "9", p.Settings[MinInputFiles].Value)
	require.Equal(t, "default", p.Settings[Inherit].Value)
}

func TestAnInvalidPropertyStopsOnlyWhatDependsOnIt(t *testing.T) {
	catalog := Level{Source: FromCatalog, Stored: kv{string(RetainLast): "50"}}
	p := Resolve(catalog, Level{Source: FromTable, Name: "db.t", Properties: kv{string(RetainLast): "5O"}})
	require.ErrorContains(t, p.Check(RetainLast), "correct it on table db.t (property)")
	require.Equal(t, "5O", p.Settings[RetainLast].Value)
	_, err := p.Compaction()
	require.NoError(t, err)

	p = Resolve(Level{Source: FromDatabase, Properties: kv{string(Inherit): "nope"}}, Level{Source: FromTable})
	_, err = p.Compaction()
	require.ErrorContains(t, err, string(Inherit))
}

func TestIcebergsOwnProperties(t *testing.T) {
	database := Level{Source: FromDatabase, Stored: kv{string(TargetFileSize): "2048", string(BeforeDays): "30"}}
	theirs := kv{icebergTargetSize: "4096", icebergMaxAge: "43200000", icebergMinSnapshots: "20", icebergGC: "no"}

	p := Resolve(database, Level{Source: FromTable, Properties: theirs})
	require.Equal(t, "4096", p.Settings[TargetFileSize].Value)
	require.Equal(t, "0.5", p.Settings[BeforeDays].Value)
	require.True(t, p.DeletionForbidden)

	ours := kv{string(TargetFileSize): "8192", string(BeforeDays): "3", string(RetainLast): "2"}
	p = Resolve(database, Level{Source: FromTable, Properties: theirs, Stored: ours})
	require.Equal(t, "8192", p.Settings[TargetFileSize].Value)
	require.Equal(t, "3", p.Settings[BeforeDays].Value)
	require.Equal(t, "20", p.Settings[RetainLast].Value)

	p = Resolve(Level{Source: FromTable, Properties: kv{icebergMaxAge: "7d"}, Stored: ours})
	require.ErrorContains(t, p.Check(BeforeDays), icebergMaxAge)
}

func TestMisplacedAndUnknownKeysWarn(t *testing.T) {
	p := Resolve(Level{Source: FromDatabase, Name: "db", Properties: kv{string(LifecycleEnable): "enable", "sinter.dryrun": "on", "owner": "x"}})
	require.True(t, p.Disabled(LifecycleEnable))
	require.Equal(t, []string{
		`database db: unknown policy key "sinter.dryrun"; did you mean sinter.dry-run?`,
		"database db: smart-optimizer.lifecycle.enable counts only at table level, and is ignored at database level",
	}, p.Warnings)
}

func TestWindowAcrossMidnight(t *testing.T) {
	w, err := ParseWindow("22:00-02:00")
	require.NoError(t, err)
	at := func(day, hour int) time.Time { return time.Date(2026, 3, day, hour, 0, 0, 0, time.UTC) }
	require.Equal(t, at(1, 23), w.NextOpen(at(1, 23)))
	require.Equal(t, at(1, 1), w.NextOpen(at(1, 1)))
	require.Equal(t, at(1, 22), w.NextOpen(at(1, 2)))

	w, err = ParseWindow("01:00-05:00")
	require.NoError(t, err)
	require.Equal(t, at(2, 1), w.NextOpen(at(1, 5)))
}
