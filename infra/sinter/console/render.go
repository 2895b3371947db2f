package console

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"sinter/infra/sinter/access"
	"sinter/shared/bytesize"
	"sinter/shared/flow/tasks"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/usage"
)

//go:embed static
var files embed.FS

//go:embed pages
var pageFiles embed.FS

var pages = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"bytes": bytesize.Format, "comma": comma, "count": count, "link": link, "title": tasks.Title,
		"ago":      humanize.Time,
		"stamp":    stamp,
		"table":    func(name names.Table) scope { return scope{name.Database(), name} },
		"database": func(name names.Database) scope { return scope{Database: name} },
	}).ParseFS(pageFiles, "pages/*.html"))
})

// notices are what a page says after a change. A redirect chooses among them, as banner.go describes.
var notices = map[string]string{
	"saved":     "The policy is saved. Tables follow it from their next commit or sweep.",
	"submitted": "The task was asked for.",
	"paused":    "Paused. Running jobs wait after their current step, and nothing is deleted.",
	"resumed":   "The pause has ended.",
}

// view is a page to show, or an address to go to.
type view struct {
	template, redirect string
	status             int
	// live pages load again by themselves.
	live bool

	Title, Section string
	Scope          scope
	Data           any
	Problem        string
	// warnings go with a redirect, for a program.
	warnings []string

	// The rest is filled in by render.
	Catalog, Notice string
	Pauses          ledger.Pauses
	CanSignOut      bool
	Caller          access.Caller
	prices          usage.Prices
}

// Disabled is the attribute of a button that changes something.
func (v view) Disabled() template.HTMLAttr {
	if v.Caller.MayChange() {
		return ""
	}
	return "disabled"
}

// Cost prints the estimated cost of a usage.
func (v view) Cost(u usage.Usage) string { return usage.Dollars(v.prices.Cost(u)) }

// Holding says which pause holds the page's scope.
func (v view) Holding() string { return v.Pauses.Holding(v.Scope.Name()) }

// PausedHere reports whether the scope has a pause of its own.
func (v view) PausedHere() bool { return !v.Pauses[v.Scope.Name()].IsZero() }

// PausedAbove returns the widest scope around the page's own that is paused, or nil.
func (v view) PausedAbove() *scope {
	for _, db := range append([]names.Database{""}, v.Scope.Database.Lineage()...) {
		if string(db) != v.Scope.Name() && !v.Pauses[string(db)].IsZero() {
			return &scope{Database: db}
		}
	}
	return nil
}

// Paused reports whether any pause holds a table or a database.
func (v view) Paused(s scope) bool { return v.Pauses.Holding(s.Name()) != "" }

func (c Console) render(handle func(*http.Request) (view, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v, err := handle(r)
		if err == nil && v.redirect != "" {
			vouchFor(w, r, v.redirect)
			for _, warning := range v.warnings {
				// Names and causes may hold what a header cannot.
				quoted := strconv.QuoteToASCII(warning)
				w.Header().Add("Sinter-Warning", quoted[1:len(quoted)-1])
			}
			http.Redirect(w, r, v.redirect, http.StatusSeeOther)
			return
		}
		if err == nil {
			v.Pauses, err = c.Ledger.Pauses().Get(r.Context())
		}
		if err != nil {
			v = view{template: "problem", status: statusOf(err), Title: http.StatusText(statusOf(err)), Problem: err.Error()}
		}
		if v.live {
			w.Header().Set("Refresh", "2")
		}
		v.Catalog = c.Name
		v.Notice = takeNotice(w, r)
		v.CanSignOut = !c.Access.Rules().IsOpen()
		v.Caller = access.CallerOf(r.Context())
		v.prices = c.Prices
		c.write(w, v)
	})
}

func (c Console) write(w http.ResponseWriter, v view) {
	var page bytes.Buffer
	if err := pages().ExecuteTemplate(&page, v.template+".html", v); err != nil {
		c.Log.Error("cannot render a page", "page", v.template, "error", err)
		http.Error(w, "internal error; the log has the cause", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(v.status, http.StatusOK))
	_, _ = page.WriteTo(w)
}

func comma(number any) string {
	if n, ok := number.(int); ok {
		return humanize.Comma(int64(n))
	}
	return humanize.Comma(number.(int64))
}

// count prints a number with its noun, as in "1 file" and "1,200 files".
func count(number any, noun string) string {
	text := comma(number)
	if text == "1" {
		return text + " " + noun
	}
	return text + " " + english.PluralWord(2, noun, "")
}

func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// Crumbs are the databases above the page's scope.
func (v view) Crumbs() (crumbs []struct{ Text, Link string }) {
	for _, db := range v.Scope.Database.Lineage() {
		text := strings.TrimPrefix(strings.TrimPrefix(string(db), string(names.Table(db).Database())), ".")
		crumbs = append(crumbs, struct{ Text, Link string }{text, scope{Database: db}.Home()})
	}
	return crumbs
}
