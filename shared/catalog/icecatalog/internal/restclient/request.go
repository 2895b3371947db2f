package restclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/apache/iceberg-go/catalog/rest"

	"sinter/shared/limits"
)

// statusTokenExpired is the protocol's own addition to 401.
const statusTokenExpired = 419

type request struct {
	method  string
	address *url.URL
	header  http.Header
	body    []byte
	// repeatable is set if the request changes nothing, so that it may be sent again.
	repeatable bool
	// notFound is what a 404 means. It may be nil.
	notFound error
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

func (a answer) ok() bool { return a.status >= http.StatusOK && a.status < http.StatusMultipleChoices }

func (a answer) refusesToken() bool {
	return a.status == http.StatusUnauthorized || a.status == statusTokenExpired
}

// decode does not wrap JSON's own error: a cut answer is worth another try, unlike damaged metadata.
func (a answer) decode(into any) error {
	if err := json.Unmarshal(a.body, into); err != nil {
		return fmt.Errorf("%w: the answer is not the expected JSON: %s", rest.ErrRESTError, err.Error())
	}
	return nil
}

func (c *Client) get(ctx context.Context, address *url.URL, notFound error, into any) error {
	a, err := c.call(ctx, request{method: http.MethodGet, address: address, repeatable: true, notFound: notFound})
	if err != nil {
		return err
	}
	return a.decode(into)
}

// post sends a change, once.
func (c *Client) post(ctx context.Context, address *url.URL, notFound error, change any) (answer, error) {
	body, err := json.Marshal(change)
	if err != nil {
		return answer{}, err
	}
	return c.call(ctx, request{method: http.MethodPost, address: address, body: body, notFound: notFound})
}

// call sends a request with the catalog's token. If that is refused, nothing was
// applied, so even a commit goes out once more with a new one.
func (c *Client) call(ctx context.Context, r request) (answer, error) {
	token, err := c.token(ctx, "")
	if err != nil {
		return answer{}, err
	}
	a, err := c.send(ctx, r, token)
	if err == nil && a.refusesToken() && c.tokens.renewable() {
		token, err = c.token(ctx, token)
		if err != nil {
			return answer{}, err
		}
		a, err = c.send(ctx, r, token)
	}
	if err != nil {
		return a, err
	}
	return a, a.failure(r)
}

func (c *Client) sendOnce(ctx context.Context, r request, token string) (answer, error) {
	out, err := http.NewRequestWithContext(ctx, r.method, r.address.String(), bytes.NewReader(r.body))
	if err != nil {
		return answer{}, err
	}
	out.Header = c.header()
	if token != "" {
		out.Header.Set("Authorization", "Bearer "+token)
	}
	for name, values := range r.header {
		out.Header[http.CanonicalHeaderKey(name)] = values
	}
	response, err := c.http.Do(out)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := readBody(response)
	return answer{status: response.StatusCode, header: response.Header, body: body}, err
}

func (c *Client) header() http.Header {
	// Asking for one kind of access is what every server understands.
	delegation := "vended-credentials"
	if c.wantsSigning {
		delegation = "remote-signing"
	}
	header := http.Header{
		"Content-Type":                {"application/json"},
		"User-Agent":                  {"sinter"},
		"X-Client-Version":            {"0.14.1"},
		"X-Iceberg-Access-Delegation": {delegation},
	}
	for key, value := range c.props {
		if name, ok := strings.CutPrefix(key, headerPrefix); ok {
			header.Set(name, value)
		}
	}
	return header
}

// readBody refuses an answer that is larger than a table's metadata may be.
func readBody(response *http.Response) ([]byte, error) {
	if err := limits.Check(limits.Metadata, response.ContentLength); err != nil {
		return nil, err
	}
	// A chunked or compressed answer has no length. Pieces hold it in no more memory than its size, which a growing buffer would not.
	var pieces [][]byte
	for size := int64(0); ; {
		piece, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
		if err != nil {
			return nil, err
		}
		if len(piece) == 0 {
			return bytes.Join(pieces, nil), nil
		}
		size += int64(len(piece))
		if err := limits.Check(limits.Metadata, size); err != nil {
			return nil, err
		}
		pieces = append(pieces, piece)
	}
}

// refusal is an error in the server's words.
type refusal struct {
	text string
	kind error
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.kind }

func (a answer) failure(r request) error {
	if a.ok() {
		return nil
	}
	type model struct{ Type, Message string }
	var body struct {
		Error model
		model
	}
	// What is not JSON comes from a proxy, and says nothing lasting about a table.
	fromCatalog := len(a.body) == 0 || json.Unmarshal(a.body, &body) == nil
	said := cmp.Or(body.Error, body.model)
	text := strings.Trim(said.Type+": "+said.Message, ": ")
	failure := refusal{text: cmp.Or(text, a.statusText()), kind: rest.ErrRESTError}
	switch {
	case a.status == http.StatusNotFound && r.notFound != nil:
		failure.kind = r.notFound
	case a.status == http.StatusBadRequest && fromCatalog:
		failure.kind = rest.ErrBadRequest
	case a.status == http.StatusForbidden && fromCatalog:
		failure.kind = rest.ErrForbidden
	case a.status == http.StatusConflict:
		failure.kind = rest.ErrCommitFailed
	case a.refusesToken():
		failure.kind = rest.ErrUnauthorized
	case a.status == http.StatusTooManyRequests:
		failure.kind = rest.ErrServiceUnavailable
	case a.busy() && !r.repeatable:
		failure.kind = rest.ErrCommitStateUnknown
	case a.status == http.StatusServiceUnavailable:
		failure.kind = rest.ErrServiceUnavailable
	case a.busy():
		failure.kind = rest.ErrServerError
	}
	return failure
}

func (a answer) statusText() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", a.status, http.StatusText(a.status)))
}
