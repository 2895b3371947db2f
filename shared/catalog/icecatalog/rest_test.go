package icecatalog_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/catalog/catalogtest"
	"sinter/shared/names"
)

func TestRESTKeepsTheContract(t *testing.T) {
	s := startREST(t)
	catalogtest.Run(t, open(t, s.URL, nil), s.register)
	catalogtest.RunFailures(t, open(t, s.URL, nil), s.register)
}

func TestNestedDatabasesAreListedDespiteAForbiddenOne(t *testing.T) {
	s := startREST(t)
	s.register("a.b.c.t", "", nil)
	s.register("private.t", "", nil)
	databases, err := open(t, s.URL, nil).Databases(t.Context())
	require.NoError(t, err)
	require.Equal(t, []names.Database{"a", "a.b", "a.b.c", "private"}, databases)
}

func TestRESTRequestsAreAuthorized(t *testing.T) {
	for name, c := range map[string]struct {
		props props
		want  string
	}{
		"by a token":              {props{"token": "abc"}, "^Bearer abc$"},
		"by an OAuth2 credential": {props{"credential": "id:secret"}, "^Bearer id/secret$"},
		"by SigV4":                {props{"rest.sigv4-enabled": "true"}, `Credential=ambient/\d+/us-east-1/execute-api/`},
		"by SigV4 for Glue":       {props{"rest.sigv4-enabled": "true", "rest.signing-name": "glue", "rest.signing-region": "eu-west-1"}, `/eu-west-1/glue/`},
	} {
		t.Run(name, func(t *testing.T) {
			s := startREST(t)
			catalogtest.Register(s.register).Create(t, "db.t", "t", nil)
			client := open(t, s.URL, c.props)
			require.NoError(t, catalogtest.Advance(t, client, catalogtest.Load(t, client, "db.t"), 1))
			require.Regexp(t, c.want, s.authorization)
		})
	}
}

// echoS3 serves objects that say who answered, and with which credentials they were asked for.
func echoS3(t *testing.T, name string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, name+" token="+r.Header.Get("X-Amz-Security-Token")+" "+r.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestWhichStorageSettingsApply(t *testing.T) {
	own := props{"s3.endpoint": echoS3(t, "ours"), "s3.access-key-id": "own", "s3.secret-access-key": "dummy", "s3.session-token": "own"}
	vended := props{"s3.endpoint": echoS3(t, "theirs"), "s3.access-key-id": "vended", "s3.secret-access-key": "dummy", "s3.session-token": "vended"}
	for name, c := range map[string]struct {
		vended object
		table  props
		want   string
	}{
		"ours, if nothing is vended":      {want: "^ours token=own .*Credential=own/"},
		"those vended in config":          {vended: object{"config": vended}, want: "^theirs token=vended .*Credential=vended/"},
		"those in storage-credentials":    {vended: object{"storage-credentials": []object{{"prefix": "file://", "config": vended}}}, want: "^theirs token=vended .*Credential=vended/"},
		"a vended key, without our token": {vended: object{"config": props{"s3.access-key-id": "vended", "s3.secret-access-key": "x"}}, want: "^ours token= .*Credential=vended/"},
		"never a table's properties":      {table: vended, want: "^ours token=own .*Credential=own/"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startREST(t)
			s.vended = c.vended
			catalogtest.Register(s.register).Create(t, "db.t", "t", c.table)
			store, err := open(t, s.URL, own).Storage(t.Context(), "db.t")
			require.NoError(t, err)
			answer, err := store.Get(t.Context(), "s3://bucket/key")
			require.NoError(t, err)
			require.Regexp(t, c.want, string(answer))
		})
	}
}
