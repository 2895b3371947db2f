package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"sinter/shared/bytesize"
	"sinter/shared/catalog"
	"sinter/shared/levels"
	"sinter/shared/policy"
)

type policyPage struct {
	Groups    []policyGroup
	Retention string
	Warnings  []string
	// HasProperties is set if an Iceberg property of this level sets a key.
	HasProperties bool
}

type policyGroup struct {
	Name   string
	Fields []*field
}

// field is one key on the form.
type field struct {
	policy.Definition
	Inherited, Effective policy.Setting
	// Was is the stored value that the form was opened with, and Typed what its input holds.
	Was, Typed, Problem string
}

// Overridden reports whether a property of this very level is in force.
func (f *field) Overridden() bool { return f.Effective.Property != "" && f.Effective != f.Inherited }

// Show prints a value as people write it.
func (f *field) Show(value string) string {
	if n, err := strconv.ParseInt(value, 10, 64); f.Key == policy.TargetFileSize && err == nil {
		if parsed, _ := bytesize.Parse(bytesize.Format(n)); parsed == n {
			return bytesize.Format(n)
		}
	}
	return value
}

func (c Console) openPolicy(r *http.Request) (s scope, t *catalog.Table, all []policy.Level, err error) {
	s, err = scopeOf(r)
	if err == nil {
		t, err = c.find(r.Context(), s)
	}
	if err == nil && t != nil {
		_, err = levels.Follow(r.Context(), c.Ledger, c.Catalog, t, c.Now())
	}
	if err == nil {
		all, err = levels.Load(r.Context(), c.Ledger, c.Catalog, s.Database, t)
	}
	return s, t, all, err
}

func newPolicyPage(all []policy.Level) (p policyPage, fields []*field) {
	own := all[len(all)-1]
	effective := policy.Resolve(all...)
	inherited := policy.Inherited(all...)
	p = policyPage{Retention: effective.Retention(), Warnings: effective.Warnings}
	for _, name := range policy.Groups {
		group := policyGroup{Name: name}
		for _, d := range policy.Definitions {
			f := &field{Definition: d, Inherited: inherited.Settings[d.Key], Effective: effective.Settings[d.Key], Was: own.Stored[string(d.Key)]}
			hidden := f.Was == "" && isPointless(d, own.Source)
			if d.Help().Group != name || hidden {
				continue
			}
			f.Typed = f.Show(f.Was)
			f.Problem = f.Effective.Problem
			if f.Overridden() {
				p.HasProperties = true
			}
			group.Fields = append(group.Fields, f)
			fields = append(fields, f)
		}
		if group.Fields != nil {
			p.Groups = append(p.Groups, group)
		}
	}
	return p, fields
}

// isPointless reports whether a key does nothing at a level.
func isPointless(d policy.Definition, level policy.Source) bool {
	nothingToInherit := d.Key == policy.Inherit && level == policy.FromCatalog
	return nothingToInherit || d.Misplaced(level) != ""
}

func policyView(s scope, p policyPage) view {
	return view{template: "policy", Title: "Policy of " + cmp.Or(s.Name(), "the catalog"), Section: "policy", Scope: s, Data: p}
}

func (c Console) policyForm(r *http.Request) (view, error) {
	s, _, all, err := c.openPolicy(r)
	if err != nil {
		return view{}, err
	}
	p, _ := newPolicyPage(all)
	return policyView(s, p), nil
}

// readForm returns only what the user changed, so that saving does not undo someone else's change to another key.
func readForm(r *http.Request, fields []*field) (change policy.Change, valid bool) {
	change.Set = map[string]string{}
	valid = true
	for _, f := range fields {
		key := string(f.Key)
		if !r.PostForm.Has(key) {
			continue
		}
		f.Typed = strings.TrimSpace(r.PostForm.Get(key))
		f.Was = r.PostForm.Get("was:" + key)
		value, err := f.Canonical(f.Typed)
		onlyRespelled := f.Typed != "" && err == nil && value == f.Was
		switch {
		case f.Typed == f.Was || onlyRespelled:
		case f.Typed == "":
			change.Remove = append(change.Remove, key)
		case err != nil:
			f.Problem = err.Error()
			valid = false
		default:
			change.Set[key] = value
		}
	}
	return change, valid
}

func (c Console) savePolicy(r *http.Request) (view, error) {
	if err := r.ParseForm(); err != nil {
		return view{}, problem{http.StatusBadRequest, "the form is unreadable, so nothing was saved: " + err.Error()}
	}
	s, t, all, err := c.openPolicy(r)
	if err != nil {
		return view{}, err
	}
	p, fields := newPolicyPage(all)
	change, valid := readForm(r, fields)
	if !valid {
		v := policyView(s, p)
		v.status = http.StatusUnprocessableEntity
		v.Problem = "Nothing was saved. Correct the marked values."
		return v, nil
	}
	if !change.Empty() {
		c.Log.Info("policy changed from the console", "level", all[len(all)-1].Origin(), "set", change.Set, "unset", change.Remove, "from", r.RemoteAddr)
		err = c.storePolicy(r.Context(), s, t, all[len(all)-1], change, slices.Contains(r.PostForm["properties"], "change"))
	}
	return view{redirect: s.Link("/policy", "done", "saved")}, err
}

func (c Console) storePolicy(ctx context.Context, s scope, t *catalog.Table, own policy.Level, change policy.Change, propertiesToo bool) error {
	if err := c.Ledger.ChangePolicy(ctx, own.Source, own.Name, change.Set, change.Remove, c.Now()); err != nil {
		return err
	}
	if props, _ := change.Overridden(own); propertiesToo && !props.Empty() {
		return levels.ChangeProperties(ctx, c.Catalog, s.Database, t, props)
	}
	return nil
}
