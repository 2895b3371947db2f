package icecatalog_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"sinter/shared/names"
)

// fakeREST is as much of a REST catalog as sinter calls.
type fakeREST struct {
	*httptest.Server
	sync.Mutex
	databases map[names.Database]props
	tables    map[names.Table]restTable
	// vended is added to every loaded table.
	vended object
	// config is the answer about the configuration.
	config object
	// meddle sees each request first, and reports whether it has answered.
	meddle func(http.ResponseWriter, *http.Request) bool
	// authorization is that of the latest request.
	authorization string
}

type restTable struct {
	location string
	metadata table.Metadata
}

func restError(status int) (int, any) {
	return status, object{"error": object{"message": http.StatusText(status), "type": "Exception", "code": status}}
}

func startREST(t *testing.T) *fakeREST {
	s, mux := &fakeREST{databases: map[names.Database]props{}, tables: map[names.Table]restTable{}}, http.NewServeMux()
	type handler = func(*http.Request, names.Database, names.Table) (int, any)
	for pattern, handle := range map[string]handler{
		"GET /v1/config": func(*http.Request, names.Database, names.Table) (int, any) {
			return 200, s.config
		},
		"POST /v1/oauth/tokens":                   s.token,
		"GET /v1/namespaces":                      s.listDatabases,
		"GET /v1/namespaces/{db}":                 s.properties,
		"POST /v1/namespaces/{db}/properties":     s.properties,
		"GET /v1/namespaces/{db}/tables":          s.listTables,
		"GET /v1/namespaces/{db}/tables/{table}":  s.load,
		"POST /v1/namespaces/{db}/tables/{table}": s.commit,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.Lock()
			defer s.Unlock()
			s.authorization = r.Header.Get("Authorization")
			parts := strings.Split(r.PathValue("db"), "\x1f")
			db, name := names.NewDatabase(parts...), names.NewTable(append(parts, r.PathValue("table"))...)
			status, body := restError(404)
			if (parts[0] == "" || s.databases[db] != nil) && (r.PathValue("table") == "" || s.tables[name].metadata != nil) {
				status, body = handle(r, db, name)
			}
			reply(w, status, body)
		})
	}
	s.config = object{"defaults": props{}, "overrides": props{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.meddle == nil || !s.meddle(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *fakeREST) register(name names.Table, location string, metadata table.Metadata) {
	s.Lock()
	defer s.Unlock()
	for _, db := range name.Database().Lineage() {
		if s.databases[db] == nil {
			s.databases[db] = props{}
		}
	}
	s.tables[name] = restTable{location, metadata}
}

func (s *fakeREST) token(r *http.Request, _ names.Database, _ names.Table) (int, any) {
	return 200, object{"access_token": r.FormValue("client_id") + "/" + r.FormValue("client_secret"), "token_type": "bearer", "expires_in": 3600}
}

func (s *fakeREST) listDatabases(r *http.Request, _ names.Database, _ names.Table) (int, any) {
	parent, children := r.FormValue("parent"), [][]string{}
	if parent == "private" {
		return restError(403)
	}
	for db := range s.databases {
		if parts := db.Parts(); strings.Join(parts[:len(parts)-1], "\x1f") == parent {
			children = append(children, parts)
		}
	}
	return 200, object{"namespaces": children}
}

func (s *fakeREST) properties(r *http.Request, db names.Database, _ names.Table) (int, any) {
	var in struct {
		Removals []string
		Updates  props
	}
	_ = json.NewDecoder(r.Body).Decode(&in)
	maps.Copy(s.databases[db], in.Updates)
	for _, key := range in.Removals {
		delete(s.databases[db], key)
	}
	return 200, object{"namespace": db.Parts(), "properties": s.databases[db]}
}

func (s *fakeREST) listTables(_ *http.Request, db names.Database, _ names.Table) (int, any) {
	var ids []object
	for name := range s.tables {
		if name.Database() == db {
			ids = append(ids, object{"namespace": db.Parts(), "name": name.Parts()[len(db.Parts())]})
		}
	}
	return 200, object{"identifiers": ids}
}

func (s *fakeREST) load(_ *http.Request, _ names.Database, name names.Table) (int, any) {
	body := object{"metadata-location": s.tables[name].location, "metadata": s.tables[name].metadata}
	maps.Copy(body, s.vended)
	return 200, body
}

func (s *fakeREST) commit(r *http.Request, db names.Database, name names.Table) (int, any) {
	var in struct {
		Requirements table.Requirements
		Updates      table.Updates
	}
	if json.NewDecoder(r.Body).Decode(&in) != nil {
		return restError(400)
	}
	base := s.tables[name]
	for _, requirement := range in.Requirements {
		if requirement.Validate(base.metadata) != nil {
			return restError(409)
		}
	}
	next, err := table.UpdateTableMetadata(base.metadata, in.Updates, base.location)
	if err != nil {
		return restError(400)
	}
	s.tables[name] = restTable{next.Location() + "/metadata/00001-" + uuid.NewString() + ".metadata.json", next}
	return s.load(r, db, name)
}
