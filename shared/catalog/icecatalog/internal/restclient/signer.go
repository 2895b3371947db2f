package restclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"sinter/shared/names"
	"sinter/shared/objects/s3store"
)

// RemoteSigning is the property that has the catalog sign requests to S3.
const RemoteSigning = "s3.remote-signing-enabled"

const (
	// reuseFor is how long Java reuses a signature that the signer allows it to keep.
	reuseFor = 30 * time.Second
	mostKept = 256
)

// SigningConfig is what a server wants repeated in each request to its signer.
type SigningConfig struct {
	Properties map[string]string
	Headers    http.Header
}

// Signer has a catalog sign the S3 requests of one table.
type Signer struct {
	client  *Client
	address *url.URL
	config  SigningConfig
	// token is one that was vended for the table, and may be empty.
	token string
	// kept spares the ranges of one file a signature each.
	kept *lru.Cache[string, keptSignature]
}

type keptSignature struct {
	s3store.Signature
	until time.Time
}

// Signer returns the signer that a table's storage properties name. config may be nil.
func (c *Client) Signer(name names.Table, props map[string]string, config *SigningConfig) (*Signer, error) {
	address, err := c.signerAddress(name, props, config != nil)
	if err != nil {
		return nil, err
	}
	s := &Signer{client: c, address: address}
	if config != nil {
		s.config = *config
	}
	if props["token"] != c.props["token"] {
		s.token = props["token"]
	}
	s.kept, err = lru.New[string, keptSignature](mostKept)
	return s, err
}

func (c *Client) signerAddress(name names.Table, props map[string]string, configured bool) (*url.URL, error) {
	base := cmp.Or(props["signer.uri"], props["s3.signer.uri"])
	endpoint := cmp.Or(props["signer.endpoint"], props["s3.signer.endpoint"])
	// Each table's own endpoint replaced one for the whole server.
	perTable := configured || slices.Contains(c.endpoints, signForTable)
	if endpoint == "" && perTable {
		id := split(name)
		own, err := c.fill(signForTable, id.Namespace, id.Name)
		if err != nil || base == "" {
			return own, err
		}
		endpoint = strings.TrimPrefix(own.EscapedPath(), c.root.EscapedPath())
	}
	endpoint = cmp.Or(endpoint, "v1/aws/s3/sign")
	if !strings.HasPrefix(endpoint, "http://") && !strings.HasPrefix(endpoint, "https://") {
		endpoint = strings.TrimRight(cmp.Or(base, c.root.String()), "/") + "/" + strings.TrimLeft(endpoint, "/")
	}
	address, err := url.Parse(endpoint)
	if err != nil || address.Host == "" {
		return nil, errors.New("signer.uri and signer.endpoint do not make a URL such as https://host/v1/aws/s3/sign")
	}
	return address, nil
}

// Sign is an s3store.Signer.
func (s *Signer) Sign(ctx context.Context, unsigned s3store.Unsigned) (s3store.Signature, error) {
	body, err := json.Marshal(struct {
		Region     string            `json:"region"`
		Method     string            `json:"method"`
		URI        string            `json:"uri"`
		Headers    http.Header       `json:"headers"`
		Body       string            `json:"body,omitempty"`
		Properties map[string]string `json:"properties,omitempty"`
	}{unsigned.Region, unsigned.Method, unsigned.URL, unsigned.Header, unsigned.Body, s.config.Properties})
	if err != nil {
		return s3store.Signature{}, err
	}
	if kept, ok := s.kept.Get(string(body)); ok && time.Now().Before(kept.until) {
		return kept.Signature, nil
	}
	until := time.Now().Add(reuseFor)
	a, err := s.ask(ctx, request{method: http.MethodPost, address: s.address, header: s.config.Headers, body: body, repeatable: true})
	if err != nil {
		return s3store.Signature{}, err
	}
	var signed struct {
		URI     string
		Headers http.Header
	}
	if err := a.decode(&signed); err != nil {
		return s3store.Signature{}, err
	}
	address, err := url.Parse(signed.URI)
	if err != nil || address.Host == "" {
		return s3store.Signature{}, errors.New("the signer's answer has no uri")
	}
	signature := s3store.Signature{URL: address, Header: signed.Headers}
	if unsigned.Body == "" && a.header.Get("Cache-Control") == "private" {
		s.kept.Add(string(body), keptSignature{signature, until})
	}
	return signature, nil
}

// ask uses the table's token for as long as it is accepted, and then the catalog's.
func (s *Signer) ask(ctx context.Context, r request) (answer, error) {
	if s.token != "" {
		a, err := s.client.send(ctx, r, s.token)
		if err != nil {
			return a, err
		}
		if !a.refusesToken() {
			return a, a.failure(r)
		}
	}
	return s.client.call(ctx, r)
}
