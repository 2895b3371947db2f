package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"sinter/shared/objects"
)

// logWatch reads an invocation's log, for what its calls do not show.
type logWatch struct {
	slog.Handler
	actor *actor
}

func (logWatch) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (l logWatch) Handle(_ context.Context, r slog.Record) error {
	switch r.Message {
	case "chunk crashed", "crashed":
		l.actor.fail(errors.New("a step panicked; the trace has its stack"))
	case "chunk merged":
		l.actor.merged = attributes(r)
	case "input left out":
		l.actor.judgeComplaint(attributes(r)["error"])
	case "attempt failed", "file group failed":
		if failure := attributes(r)["error"]; strings.Contains(failure.String(), "verification") {
			l.actor.judgeComplaint(failure)
		}
	}
	return nil
}

func attributes(r slog.Record) map[string]slog.Value {
	values := map[string]slog.Value{}
	r.Attrs(func(a slog.Attr) bool {
		values[a.Key] = a.Value
		return true
	})
	return values
}

// judgeComplaint requires a fault behind each file that sinter finds wrong. Its checks would otherwise hide a bug from the oracle.
func (a *actor) judgeComplaint(complaint slog.Value) {
	err, _ := complaint.Any().(error)
	interrupted := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if !a.faulted && !interrupted && !errors.Is(err, objects.ErrNotFound) {
		a.fail(fmt.Errorf("%s met no fault, and says: %s", a.role, complaint))
	}
}
