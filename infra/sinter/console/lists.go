package console

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"sinter/shared/ledger"
)

const (
	// countedLive is the most tables that a page adds up itself. Beyond that it shows the last sweep's totals.
	countedLive = 200
	sideList    = 8
)

// listing is a page of tables with their totals.
type listing struct {
	Totals       ledger.Totals
	Tables       ledger.Page[ledger.Table]
	Databases    ledger.Page[ledger.Database]
	Query, After string
	Swept        time.Time
	Idle         bool
}

func (c Console) overview(r *http.Request) (view, error) {
	ctx := r.Context()
	l := listing{Query: strings.TrimSpace(r.FormValue("q")), After: r.FormValue("after")}
	census, err := c.Ledger.Census().Get(ctx)
	if err != nil {
		return view{}, err
	}
	l.Totals = census.Totals
	l.Swept = census.At
	l.Idle = c.Now().Sub(census.At) > ledger.SweepOverdue
	if l.Query == "" {
		l.Tables, err = c.Ledger.Worst(ctx, l.After, pageSize)
	} else {
		l.Tables, err = c.Ledger.Search(ctx, l.Query, l.After, pageSize)
	}
	if err == nil {
		l.Databases, err = c.Ledger.DatabasePage(ctx, "", "", sideList)
	}
	if err == nil && l.Databases.Next == "" && census.Tables <= countedLive {
		l.Totals, err = c.recount(ctx, l.Databases.Items)
	}
	return view{template: "overview", Title: "Overview", Section: "overview", Data: l}, err
}

// recount brings the totals of small databases up to date, and returns the sum of all.
func (c Console) recount(ctx context.Context, databases []ledger.Database) (sum ledger.Totals, _ error) {
	for i := range databases {
		if db := &databases[i]; sum.Tables+db.Totals.Tables <= countedLive {
			tables, err := c.Ledger.TablePage(ctx, db.Name, "", countedLive)
			if err != nil {
				return sum, err
			}
			db.Totals = ledger.Sum(tables.Items, c.Now())
		}
		sum = sum.Plus(databases[i].Totals)
	}
	return sum, nil
}

func (c Console) databases(r *http.Request) (view, error) {
	s, err := scopeOf(r)
	l := listing{After: r.FormValue("after")}
	if err == nil {
		l.Databases, err = c.Ledger.DatabasePage(r.Context(), s.Database, l.After, pageSize)
	}
	if err == nil {
		_, err = c.recount(r.Context(), l.Databases.Items)
	}
	return view{template: "databases", Title: "Databases", Section: "databases", Scope: s, Data: l}, err
}

func (c Console) database(r *http.Request) (view, error) {
	ctx := r.Context()
	s, err := scopeOf(r)
	if err != nil || s.Database == "" || s.Table != "" {
		return view{redirect: s.Home()}, err
	}
	l := listing{After: r.FormValue("after")}
	record, err := c.Ledger.Database(s.Database).Get(ctx)
	if err == nil && record.Name != "" {
		l.Totals, err = c.recount(ctx, []ledger.Database{record})
	}
	var tablesErr, nestedErr error
	l.Tables, tablesErr = c.Ledger.TablePage(ctx, s.Database, l.After, pageSize)
	l.Databases, nestedErr = c.Ledger.DatabasePage(ctx, s.Database, "", sideList)
	err = errors.Join(err, tablesErr, nestedErr)
	if err == nil && record.Name == "" && len(l.Databases.Items) == 0 {
		_, err = c.find(ctx, s)
	}
	return view{template: "database", Title: s.Name(), Section: "databases", Scope: s, Data: l}, err
}
