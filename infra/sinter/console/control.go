package console

import (
	"fmt"
	"net/http"
	"slices"

	"sinter/shared/advice"
	"sinter/shared/catalog"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/levels"
)

func (c Console) pause(paused bool) func(*http.Request) (view, error) {
	return func(r *http.Request) (view, error) {
		s, err := scopeOf(r)
		if err != nil {
			return view{}, err
		}
		done := map[bool]string{true: "paused", false: "resumed"}[paused]
		_, err = c.Ledger.SetPaused(r.Context(), s.Name(), paused, c.Now())
		if err == nil {
			c.Log.Info(done+" from the console", "name", s.Name(), "from", r.RemoteAddr)
		}
		return view{redirect: s.Home("done", done)}, err
	}
}

// runPage says what a task is about to do.
type runPage struct {
	Kind         job.Kind
	UUID, Effect string
	Deletes      bool
}

func (c Console) taskOf(r *http.Request) (s scope, t *catalog.Table, kind job.Kind, err error) {
	kind = job.Kind(r.URL.Query().Get("task"))
	if !slices.Contains(job.Tasks, kind) {
		return s, nil, kind, problem{http.StatusBadRequest, fmt.Sprintf("unknown task %q; use one of %v", kind, job.Tasks)}
	}
	s, err = tableOf(r)
	if err == nil {
		t, err = c.find(r.Context(), s)
	}
	return s, t, kind, err
}

func (c Console) confirmRun(r *http.Request) (view, error) {
	s, t, kind, err := c.taskOf(r)
	if err != nil {
		return view{}, err
	}
	p, err := levels.Resolve(r.Context(), c.Ledger, c.Catalog, t)
	page := runPage{Kind: kind, UUID: t.Metadata.TableUUID().String(), Effect: advice.Effect(kind, p, job.Order{})}
	page.Deletes = kind != job.Compaction && kind != job.Manifests
	return view{template: "run", Title: "Run " + titles[kind], Section: "databases", Scope: s, Data: page}, err
}

func (c Console) run(r *http.Request) (view, error) {
	s, t, kind, err := c.taskOf(r)
	if err != nil {
		return view{}, err
	}
	uuid := t.Metadata.TableUUID().String()
	if r.PostFormValue("uuid") != uuid {
		return view{}, problem{http.StatusConflict, "the table was dropped and created again since the page was shown; open it again"}
	}
	p, err := levels.Resolve(r.Context(), c.Ledger, c.Catalog, t)
	if err != nil {
		return view{}, err
	}
	effect := advice.Effect(kind, p, job.Order{})
	if r.PostFormValue("effect") != effect {
		return view{}, problem{http.StatusConflict, "the table's policy changed since the page was shown; open it again"}
	}
	id, err := c.Submit(r.Context(), s.Table, kind, ledger.Submission{Trigger: "console", TableUUID: uuid, Effect: effect})
	if id != "" {
		c.Log.Info("task asked for from the console", "table", s.Table, "task", kind, "from", r.RemoteAddr)
	}
	return view{redirect: s.Home("done", "submitted")}, err
}
