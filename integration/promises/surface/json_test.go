package surface

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/infra/sinter/host"
	"sinter/shared/queue"
)

// Empty fields are often left out, so these tests bring about the cases that fill them.

func TestJSONOfTasks(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	orders := s.create("db.orders", nil)

	s.json("compact, dry run", "compact db.orders --dry-run")
	s.json("compact", "compact db.orders")
	s.json("compact, nothing to do", "compact db.orders")

	s.json("expire, dry run", "expire db.orders --older-than 0s --retain-last 1 --dry-run")
	s.json("expire", "expire db.orders --older-than 0s --retain-last 1 --yes")

	s.plantOrphan(orders, "first.parquet")
	s.json("orphans, dry run", "orphans db.orders --dry-run")
	s.json("orphans", "orphans db.orders --yes")
	s.plantOrphan(orders, "second.parquet")
	s.json("orphans, with a grace period", "orphans db.orders --yes --grace 1h")

	require.NoError(t, orders.Append(t.Context(), 1, 8))
	require.NoError(t, orders.Append(t.Context(), 1, 8))
	s.json("manifests, dry run", "manifests db.orders --dry-run")
	s.json("manifests", "manifests db.orders")

	s.json("policy set", "policy set --table db.orders lifecycle.enable=enable expiration=1 expired-field=placed")
	s.json("lifecycle, dry run", "lifecycle db.orders --dry-run")
	s.json("lifecycle", "lifecycle db.orders --yes")

	s.removeDataFile(s.create("db.damaged", nil))
	s.failingJSON("compact, a file is missing", "compact db.damaged")

	s.create("auto.orders", nil)
	s.json("policy set", "policy set --database auto written.enable=enable cow-compact-enable=enable")
	s.json("run, dry run", "run auto --dry-run")
	s.json("run", "run auto")
	s.json("run, nothing to do", "run auto")

	s.json("tasks", "tasks --limit 100")
	s.json("deletions", "deletions db.orders")
	s.found.keep(t, "json-tasks")
}

func TestJSONOfOtherCommands(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	s.create("db.orders", nil)
	s.create("odd.orders", map[string]string{"gc.enabled": "false", "sinter.max-concurrency": "many", "sinter.no-such-key": "1"})

	s.json("check, a table", "check db.orders")
	s.json("check, a database", "check db")
	s.json("doctor", "doctor")
	s.json("pause", "pause db.orders")
	s.json("resume", "resume db.orders")

	s.json("policy set", "policy set before-days=3")
	s.json("policy set", "policy set --database db retain-last=9 min-input-files=3")
	s.json("policy set", "policy set --table db.orders max-concurrency=2")
	s.json("policy unset", "policy unset --database db min-input-files")
	s.json("policy show", "policy show --table db.orders")
	s.json("policy show", "policy show --table odd.orders")
	s.json("policy export", "policy export")
	require.NoError(t, os.WriteFile(filepath.Join(s.folder, "policy.yaml"), []byte("databases: {db: {retain-last: 20}}"), 0o600))
	s.json("policy apply, dry run", "policy apply policy.yaml --dry-run")
	s.json("policy apply", "policy apply policy.yaml --yes")

	state, err := host.OpenStateFile(t.Context(), s.stateFile())
	require.NoError(t, err)
	require.NoError(t, state.Queue.Send(t.Context(), queue.Dead, queue.Message{Table: "db.orders", Job: "lost"}, 0))
	require.NoError(t, state.Close())
	s.json("redrive, dry run", "redrive --dry-run")
	s.json("redrive", "redrive --discard")

	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<NotificationConfiguration/>")
	}))
	defer bucket.Close()
	s.json("connect", "connect warehouse --catalog-prop s3.endpoint="+bucket.URL)

	s.start("serve")
	s.json("compact, submitted", "compact db.orders --submit")
	s.found.keep(t, "json-others")
}

// script notes the JSON fields that commands print, each under the name of its case.
type script struct {
	*rig
	found facts
}

func newScript(t *testing.T) script { return script{newRig(t), facts{}} }

func (s script) json(name, command string) {
	s.t.Helper()
	s.note(name, s.run(0, strings.Fields(command+" --json")...))
}

func (s script) failingJSON(name, command string) {
	s.t.Helper()
	s.note(name, s.run(1, strings.Fields(command+" --json")...))
}

// code matches the fields whose values a program may look for.
var code = regexp.MustCompile(`\.(task|trigger|outcome)$|^(\.tables\[\])?\.status$|\.checks\[\]\.id$|^\.(files|deletions)\[\]\.reason$`)

func (s script) note(name string, output []byte) {
	s.t.Helper()
	var document any
	if err := json.Unmarshal(output, &document); err != nil {
		s.t.Errorf("%s: %v in the output:\n%s", name, err, output)
	}
	walk("", document, func(path string, value any) {
		s.found.add("%s: %s is %s", name, path, jsonType(value))
		if code.MatchString(path) {
			s.found.add("%s: %s = %#v", name, path, value)
		}
	})
}

func jsonType(value any) string {
	switch value.(type) {
	case map[string]any:
		return "an object"
	case []any:
		return "an array"
	case string:
		return "a string"
	case float64:
		return "a number"
	case bool:
		return "a boolean"
	}
	return "null"
}

// plantOrphan writes a week-old file among a table's data.
func (s script) plantOrphan(table *sample.Table, name string) {
	loaded, err := table.Load(s.t.Context())
	require.NoError(s.t, err)
	path := filepath.Join(strings.TrimPrefix(loaded.Location(), "file://"), "data", name)
	old := time.Now().AddDate(0, 0, -7)
	require.NoError(s.t, os.WriteFile(path, []byte("junk"), 0o600))
	require.NoError(s.t, os.Chtimes(path, old, old))
}

func (s script) removeDataFile(table *sample.Table) {
	files, err := table.Files(s.t.Context())
	require.NoError(s.t, err)
	require.NoError(s.t, os.Remove(strings.TrimPrefix(files[0].FilePath(), "file://")))
}
