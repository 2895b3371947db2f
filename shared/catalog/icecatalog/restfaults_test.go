package icecatalog_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sinter/shared/catalog"
	"sinter/shared/catalog/catalogtest"
	"sinter/shared/catalog/icecatalog"
	"sinter/shared/names"
)

func restWithTable(t *testing.T) *fakeREST {
	s := startREST(t)
	catalogtest.Register(s.register).Create(t, "db.t", "t", nil)
	return s
}

// failing answers the first requests about db.t that have a method, and counts them all.
func (s *fakeREST) failing(method string, times int32, fail func(http.ResponseWriter)) *atomic.Int32 {
	var seen atomic.Int32
	s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != method || !strings.HasSuffix(r.URL.Path, "/tables/t") || seen.Add(1) > times {
			return false
		}
		fail(w)
		return true
	}
	return &seen
}

func answering(status int, retryAfter string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", retryAfter)
		http.Error(w, "<html>", status)
	}
}

var passingFaults = map[string]func(http.ResponseWriter){
	"429":       answering(429, "0"),
	"500":       answering(500, ""),
	"503":       answering(503, "soon"),
	"no answer": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	"half an answer": func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "{")
	},
}

func TestAReadIsRepeatedAndACommitIsNot(t *testing.T) {
	for name, fault := range passingFaults {
		t.Run(name, func(t *testing.T) {
			s := restWithTable(t)
			reads := s.failing(http.MethodGet, 1, fault)
			base := catalogtest.Load(t, open(t, s.URL, nil), "db.t")
			require.EqualValues(t, 2, reads.Load())

			s = restWithTable(t)
			commits := s.failing(http.MethodPost, 1, fault)
			require.Error(t, catalogtest.Advance(t, open(t, s.URL, nil), base, 1))
			require.EqualValues(t, 1, commits.Load())
		})
	}
}

func TestRepeatingEnds(t *testing.T) {
	for name, c := range map[string]struct {
		fault func(http.ResponseWriter)
		want  int
	}{
		"after five attempts":             {answering(503, ""), 5},
		"at once for a long wait":         {answering(429, "3600"), 1},
		"at once for a date far in front": {answering(503, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := restWithTable(t)
			reads := s.failing(http.MethodGet, 100, c.fault)
			_, err := open(t, s.URL, nil).Load(t.Context(), "db.t")
			require.True(t, icecatalog.IsDown(err), err)
			require.NotErrorIs(t, err, catalog.ErrUnreadable)
			require.EqualValues(t, c.want, reads.Load())
		})
	}
}

func TestAWaitCanBeCancelled(t *testing.T) {
	s := restWithTable(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reads := s.failing(http.MethodGet, 100, func(w http.ResponseWriter) {
		answering(429, "50")(w)
		time.AfterFunc(400*time.Millisecond, cancel)
	})
	_, err := open(t, s.URL, nil).Load(ctx, "db.t")
	require.ErrorIs(t, err, context.Canceled)
	require.EqualValues(t, 1, reads.Load())
}

func TestWhatIsNoCommitIsNotTakenForOne(t *testing.T) {
	for name, answer := range map[string]func(http.ResponseWriter){
		"a proxy's page":  answering(200, ""),
		"an empty answer": func(http.ResponseWriter) {},
		"no content":      func(w http.ResponseWriter) { w.WriteHeader(http.StatusNoContent) },
		"a gateway's own JSON": func(w http.ResponseWriter) {
			reply(w, 200, object{"error": object{"message": "sign in first"}})
		},
		"a redirect to a GET": func(w http.ResponseWriter) {
			w.Header().Set("Location", "/v1/namespaces/db/tables/t")
			w.WriteHeader(http.StatusFound)
		},
	} {
		s := restWithTable(t)
		s.failing(http.MethodPost, 1, answer)
		c := open(t, s.URL, nil)
		assert.Error(t, catalogtest.Advance(t, c, catalogtest.Load(t, c, "db.t"), 1), name)
	}
}

func TestCredentialsFollowNoRedirectToAnotherHost(t *testing.T) {
	for name, c := range map[string]struct {
		own      props
		host     string
		followed bool
	}{
		"a token":                  {own: props{"token": "abc"}, host: "localhost"},
		"an OAuth2 credential":     {own: props{"credential": "id:secret"}, host: "localhost"},
		"a header":                 {own: props{"header.X-Api-Key": "abc"}, host: "localhost"},
		"a SigV4 signature":        {own: props{"rest.sigv4-enabled": "true"}, host: "localhost"},
		"no credentials":           {host: "localhost", followed: true},
		"a token on the same host": {own: props{"token": "abc"}, host: "127.0.0.1", followed: true},
	} {
		t.Run(name, func(t *testing.T) {
			s, other := startREST(t), startREST(t)
			client := open(t, s.URL, c.own)
			var followed atomic.Bool
			other.meddle = func(http.ResponseWriter, *http.Request) bool {
				followed.Store(true)
				return false
			}
			s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
				if c.own["credential"] != "" && r.Method == http.MethodGet {
					reply(w, 401, object{}) // so that the credential is sent again
					return true
				}
				http.Redirect(w, r, strings.Replace(other.URL, "127.0.0.1", c.host, 1)+r.RequestURI, http.StatusTemporaryRedirect)
				return true
			}
			_, err := client.Databases(t.Context())
			require.Equal(t, c.followed, followed.Load())
			if c.followed {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, "use the address that it redirects to")
		})
	}
}

func TestCredentialsFollowNoRedirectOutOfTLS(t *testing.T) {
	plain := startREST(t)
	secure := httptest.NewTLSServer(http.RedirectHandler(plain.URL+"/v1/config", http.StatusTemporaryRedirect))
	defer secure.Close()
	_, err := icecatalog.Open(t.Context(), icecatalog.Config{URI: secure.URL, Properties: props{"token": "abc", "rest.tls.skip-verify": "true"}})
	require.ErrorContains(t, err, "use the address that it redirects to")
	require.Empty(t, plain.authorization)
}

func TestATokenMayComeWithAnySuccess(t *testing.T) {
	s := startREST(t)
	s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			reply(w, http.StatusCreated, object{"access_token": "created"})
		}
		return r.Method == http.MethodPost
	}
	open(t, s.URL, props{"credential": "id:secret"})
	require.Equal(t, "Bearer created", s.authorization)
}

func TestADatabaseThatNoAddressCanNameIsNotFound(t *testing.T) {
	s := restWithTable(t)
	c := open(t, s.URL, nil)
	for _, db := range []names.Database{names.NewDatabase("."), names.NewDatabase("a\x1fb")} {
		_, err := c.DatabaseProperties(t.Context(), db)
		assert.ErrorIs(t, err, catalog.ErrNotFound, db)
		_, err = c.Tables(t.Context(), db)
		assert.ErrorIs(t, err, catalog.ErrNotFound, db)
	}
}

func TestOnlyTheUserChoosesWhichAccessIsAskedFor(t *testing.T) {
	const on = "s3.remote-signing-enabled"
	for _, own := range []props{nil, {on: "false"}} {
		s := restWithTable(t)
		s.config = object{"overrides": props{on: "true"}}
		var asked string
		s.meddle = func(_ http.ResponseWriter, r *http.Request) bool {
			asked = r.Header.Get("X-Iceberg-Access-Delegation")
			return false
		}
		catalogtest.Load(t, open(t, s.URL, own), "db.t")
		require.Equal(t, "vended-credentials", asked)
	}
}

func TestARefusedTokenIsRenewedOnce(t *testing.T) {
	s := restWithTable(t)
	var issued, valid atomic.Int32
	s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Path == "/v1/oauth/tokens":
			reply(w, 200, object{"access_token": fmt.Sprint(issued.Add(1)), "expires_in": "3600"})
		case r.Header.Get("Authorization") != fmt.Sprint("Bearer ", valid.Load()):
			reply(w, 401, object{})
		default:
			return false
		}
		return true
	}
	valid.Store(1)
	c := open(t, s.URL, props{"credential": "id:secret", "token": "stale"})

	valid.Store(2)
	var together sync.WaitGroup
	for range 8 {
		together.Go(func() {
			_, err := c.Load(t.Context(), "db.t")
			assert.NoError(t, err)
		})
	}
	together.Wait()
	base := catalogtest.Load(t, c, "db.t")
	require.EqualValues(t, 2, issued.Load())

	valid.Store(3)
	require.NoError(t, catalogtest.Advance(t, c, base, 1))

	valid.Store(0)
	_, err := c.Load(t.Context(), "db.t")
	require.ErrorIs(t, err, rest.ErrUnauthorized)
	require.EqualValues(t, 4, issued.Load())
}

func TestEveryPageIsAskedForWithAToken(t *testing.T) {
	s := restWithTable(t)
	s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
		query := r.URL.Query()
		if !query.Has("pageSize") {
			return false
		}
		assert.True(t, query.Has("pageToken"))
		page := object{"identifiers": []object{{"namespace": []string{"db"}, "name": "t" + query.Get("pageToken")}}}
		if query.Get("pageToken") == "" || strings.Contains(r.URL.Path, "endless") {
			page["next-page-token"] = "2"
		}
		reply(w, 200, page)
		return true
	}
	c := open(t, s.URL, nil)
	tables, err := c.Tables(t.Context(), "db")
	require.NoError(t, err)
	require.Equal(t, []names.Table{"db.t", "db.t2"}, tables)
	_, err = c.Tables(t.Context(), "endless")
	require.ErrorContains(t, err, "repeats a page token")
}

func TestAServerThatTakesOneIDInEachRemoval(t *testing.T) {
	// The first attempt that the server could take loses a race.
	for count, wantSent := range map[int][]int{3: {3, 3}, 150: {1, 150, 150}} {
		s := restWithTable(t)
		var sent []int
		s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			var commit struct {
				Updates []struct {
					IDs []int64 `json:"snapshot-ids"`
				}
			}
			if json.Unmarshal(body, &commit) != nil || commit.Updates[0].IDs == nil {
				return false
			}
			sent = append(sent, len(commit.Updates))
			switch {
			case len(commit.Updates[0].IDs) > 1:
				reply(w, 500, object{})
			case len(sent) < len(wantSent):
				reply(w, 409, object{})
			default:
				return false
			}
			return true
		}
		c := open(t, s.URL, nil)
		var ids []int64
		var additions []table.Update
		for id := range int64(count) {
			ids = append(ids, id)
			additions = append(additions, table.NewAddSnapshotUpdate(&table.Snapshot{SnapshotID: id, TimestampMs: time.Now().UnixMilli(), ManifestList: "l"}))
		}
		base := catalogtest.Load(t, c, "db.t")
		require.NoError(t, c.Commit(t.Context(), base, nil, additions))

		for attempt := range wantSent {
			err := c.Commit(t.Context(), base, nil, []table.Update{table.NewRemoveSnapshotsUpdate(ids, false)})
			require.Equal(t, attempt == len(wantSent)-1, err == nil, err)
		}
		require.Equal(t, wantSent, sent)
		require.Empty(t, catalogtest.Load(t, c, "db.t").Metadata.Snapshots())
	}
}

func TestTheServersConfigurationShapesRequests(t *testing.T) {
	s, moved := startREST(t), startREST(t)
	s.config = object{
		"defaults":  props{"prefix": "main%7Ca%2Fb", "header.X-Team": "theirs"},
		"overrides": props{"uri": moved.URL + "/api/", "namespace-separator": "%2E", "snapshot-loading-mode": "refs"},
	}
	var asked string
	moved.meddle = func(_ http.ResponseWriter, r *http.Request) bool {
		asked = strings.Join([]string{r.RequestURI, r.Header.Get("X-Team"), r.Header.Get("X-Iceberg-Access-Delegation")}, " ")
		return false
	}
	_, err := open(t, s.URL, props{"header.X-Team": "ours"}).Load(t.Context(), names.NewTable("a", "b c", "100%+/"))
	require.ErrorIs(t, err, catalog.ErrNotFound)
	require.Equal(t, "/api/v1/main%7Ca%2Fb/namespaces/a%2Eb%20c/tables/100%25%2B%2F?snapshots=all ours vended-credentials", asked)
}

func TestNessieIsKnownByItsConfiguration(t *testing.T) {
	s := restWithTable(t)
	require.False(t, catalogtest.Load(t, open(t, s.URL, nil), "db.t").Nessie)
	s.config = object{"overrides": props{"nessie.is-nessie-catalog": "true"}}
	require.True(t, catalogtest.Load(t, open(t, s.URL, nil), "db.t").Nessie)
}

func TestAServersMetadataIsReadAsAFileIs(t *testing.T) {
	const schema = `{"type":"struct","fields":[{"id":1,"name":"x","required":false,"type":"DOUBLE","write-default":0.0}]}`
	s := restWithTable(t)
	s.vended = object{"metadata": json.RawMessage(`{"format-version":1,"location":"s3://b/t","last-updated-ms":1,"last-column-id":1,"partition-spec":[],"schema":` + schema + `}`)}
	c := open(t, s.URL, nil)
	require.Equal(t, schema, string(catalogtest.Load(t, c, "db.t").Stored.Schema(0)))

	s.vended = object{"metadata": object{"format-version": 2}}
	_, err := c.Load(t.Context(), "db.t")
	require.ErrorIs(t, err, catalog.ErrUnreadable)
	require.ErrorContains(t, err, "last-updated-ms")
}
