package restclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/apache/iceberg-go/catalog/rest"
	"golang.org/x/sync/semaphore"
)

// tokenWithin ends a wait on a token endpoint that hangs, which holds up every request.
const tokenWithin = time.Minute

// grant says how to get a token.
type grant struct {
	// given is the user's own token. It is used until it is refused.
	given string
	// address and form ask for a new one. They are empty without a credential.
	address, form string
}

func grantFrom(props map[string]string, root *url.URL) (grant, error) {
	g := grant{given: props["token"]}
	address := root.JoinPath("v1", "oauth", "tokens")
	if text := props["oauth2-server-uri"]; text != "" {
		var err error
		address, err = url.Parse(text)
		if err != nil || address.Host == "" {
			return g, errors.New("oauth2-server-uri is not a URL such as https://host/token")
		}
	}
	if props["credential"] == "" {
		return g, nil
	}
	id, secret, found := strings.Cut(props["credential"], ":")
	if !found {
		id, secret = "", id
	}
	form := url.Values{"grant_type": {"client_credentials"}, "scope": {cmp.Or(props["scope"], "catalog")}}
	for key, value := range map[string]string{"client_id": id, "client_secret": secret, "audience": props["audience"], "resource": props["resource"]} {
		if value != "" {
			form.Set(key, value)
		}
	}
	g.address = address.String()
	g.form = form.Encode()
	return g, nil
}

// tokens holds the token that all requests share.
type tokens struct {
	grant grant
	// turn guards the rest. Unlike a mutex, waiting for it can be cancelled.
	turn    *semaphore.Weighted
	current string
	// renewAt is zero if the token is not known to expire.
	renewAt time.Time
}

func newTokens(g grant) *tokens {
	return &tokens{grant: g, turn: semaphore.NewWeighted(1), current: g.given}
}

func (t *tokens) renewable() bool { return t.grant.form != "" }

// token returns one other than refused, if it can. Requests that were refused together share one renewal.
func (c *Client) token(ctx context.Context, refused string) (string, error) {
	t := c.tokens
	if !t.renewable() {
		return t.grant.given, nil
	}
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer t.turn.Release(1)
	fresh := t.renewAt.IsZero() || time.Now().Before(t.renewAt)
	if t.current != "" && t.current != refused && fresh {
		return t.current, nil
	}
	token, lifetime, err := c.fetchToken(ctx)
	if err != nil {
		return "", fmt.Errorf("get an OAuth2 token: %w", err)
	}
	t.current = token
	t.renewAt = time.Time{}
	if lifetime > 0 {
		t.renewAt = time.Now().Add(lifetime - lifetime/10)
	}
	return token, nil
}

func (c *Client) fetchToken(ctx context.Context) (token string, lifetime time.Duration, _ error) {
	address, err := url.Parse(c.tokens.grant.address)
	if err != nil {
		return "", 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, tokenWithin)
	defer cancel()
	r := request{
		method: http.MethodPost, address: address, body: []byte(c.tokens.grant.form), repeatable: true,
		header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json"}},
	}
	a, err := c.send(ctx, r, "")
	switch {
	case err != nil:
		return "", 0, err
	case a.busy():
		return "", 0, a.failure(r)
	case !a.ok():
		return "", 0, oauthFailure(a, r)
	}
	var issued struct {
		Token   string      `json:"access_token"`
		Seconds json.Number `json:"expires_in"`
	}
	if err := a.decode(&issued); err != nil {
		return "", 0, err
	}
	if issued.Token == "" {
		return "", 0, fmt.Errorf("%w: the answer has no access_token", rest.ErrOAuthError)
	}
	seconds, _ := issued.Seconds.Int64() // without one, the token is used until it is refused
	return issued.Token, time.Duration(seconds) * time.Second, nil
}

// oauthFailure hides the status, which must not be taken for the catalog's word on a table.
func oauthFailure(a answer, r request) error {
	var said struct {
		Error       string
		Description string `json:"error_description"`
	}
	text := a.failure(r).Error()
	if a.decode(&said) == nil && said.Error != "" {
		text = strings.TrimSuffix(said.Error+": "+said.Description, ": ")
	}
	return refusal{text: text + "; check credential, scope and oauth2-server-uri", kind: rest.ErrOAuthError}
}
