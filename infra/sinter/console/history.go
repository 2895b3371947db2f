package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sinter/shared/age"
	"sinter/shared/flow/tasks"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
)

// historyEffort bounds what one page reads when a filter matches little.
const historyEffort = 1000

type jobRow struct {
	*job.Job
	Summary, Duration string
}

func jobRows(jobs []job.Job, now time.Time) (rows []jobRow) {
	for _, j := range jobs {
		row := jobRow{Job: &j, Summary: strings.ReplaceAll(tasks.Summary(j, now.UTC()), "->", "→")}
		if took := j.Took(); took > time.Minute {
			row.Duration = took.Round(time.Second).String()
		} else if j.Status != job.Running {
			row.Duration = took.Round(10 * time.Millisecond).String()
		}
		rows = append(rows, row)
	}
	return rows
}

type tasksPage struct {
	Jobs     []jobRow
	Form     url.Values
	Kinds    []job.Kind
	Statuses []job.Status
	// Older is the address of the next page.
	Older string
}

func (c Console) tasks(r *http.Request) (view, error) {
	p := &tasksPage{Form: r.URL.Query(), Kinds: tasks.JobKinds(), Statuses: job.Statuses}
	v := view{template: "tasks", Title: "Tasks", Section: "tasks", Data: p}
	filter, err := c.filterOf(r)
	if err != nil {
		v.status = http.StatusBadRequest
		v.Problem = err.Error()
		return v, nil
	}
	found, err := c.Ledger.FindJobs(r.Context(), filter, ledger.JobPage{After: p.Form.Get("after"), Limit: pageSize, Effort: historyEffort}, c.Now())
	p.Jobs = jobRows(found.Items, c.Now())
	if found.Next != "" {
		next := r.URL.Query()
		next.Set("after", found.Next)
		p.Older = "/tasks?" + next.Encode()
	}
	return v, err
}

func (c Console) filterOf(r *http.Request) (f ledger.JobFilter, _ error) {
	form := r.URL.Query()
	var kindErr, statusErr, sinceErr error
	f.Kinds, kindErr = tasks.ParseJobKinds(form["kind"])
	f.Statuses, statusErr = job.ParseStatuses(form["status"])
	if since := strings.TrimSpace(form.Get("since")); since != "" {
		f.Since, sinceErr = age.Cutoff(since, c.Now(), time.UTC)
	}
	err := errors.Join(kindErr, statusErr, sinceErr)
	if strings.TrimSpace(form.Get("name")) == "" || err != nil {
		return f, err
	}
	parts, err := names.Split(form.Get("name"))
	if err != nil {
		return f, err
	}
	f.Tables = func(t names.Table) bool { return names.NewDatabase(parts...).Contains(names.Database(t)) }
	known, err := c.Ledger.Table(names.NewTable(parts...)).Get(r.Context())
	f.Table = known.Name
	return f, err
}

func (c Console) job(r *http.Request) (view, error) {
	s, err := tableOf(r)
	if err != nil {
		return view{}, err
	}
	var j job.Job
	if id := r.FormValue("id"); id != "" {
		j, err = c.Ledger.Job(s.Table, id).Get(r.Context())
	}
	if err == nil && j.ID == "" {
		err = problem{http.StatusNotFound, "there is no such job; jobs are kept for 30 days"}
	}
	data := struct {
		jobRow
		Before, After job.Files
	}{jobRow: jobRows([]job.Job{j}, c.Now())[0]}
	data.Before, data.After = j.Committed()
	return view{template: "job", Title: tasks.Title(j.Kind), Section: "tasks", Scope: s, Data: data, live: j.Status == job.Running && !j.Dormant(c.Now())}, err
}
