package restclient

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"sinter/shared/awsconfig"
	"sinter/shared/trust"
)

const (
	// answerWithin leaves a server time to load a very large table, and still ends a wait on one that hangs.
	answerWithin  = 3 * time.Minute
	mostRedirects = 10
)

func newTransport(props map[string]string) (http.RoundTripper, error) {
	secure, err := trust.Config(props[trust.Property])
	if err != nil {
		return nil, err
	}
	secure.InsecureSkipVerify = isTrue(props["rest.tls.skip-verify"])
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = secure
	transport.ResponseHeaderTimeout = answerWithin
	transport.MaxIdleConnsPerHost = 16
	return transport, nil
}

// checkRedirect refuses to turn a commit into a GET, whose answer would pass for success,
// and to send credentials elsewhere. net/http holds back no form, custom header or signature.
func (c *Client) checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case next.Method != first.Method:
		return fmt.Errorf("the server redirects a %s as a %s; use the address that it redirects to", first.Method, next.Method)
	case c.hasCredentials(first) && !staysWithin(first.URL, next.URL):
		return fmt.Errorf("the server redirects to %s://%s, and credentials do not follow; if you trust it, use the address that it redirects to",
			next.URL.Scheme, next.URL.Host)
	case len(via) >= mostRedirects:
		return errors.New("the server keeps redirecting")
	}
	return nil
}

// hasCredentials counts every custom header, because any may hold a key.
func (c *Client) hasCredentials(r *http.Request) bool {
	for key := range c.props {
		if strings.HasPrefix(key, headerPrefix) {
			return true
		}
	}
	return r.Header.Get("Authorization") != "" || c.tokens.renewable() || isTrue(c.props[sigV4Enabled])
}

// staysWithin reports whether to is on from's host or a subdomain, and keeps TLS.
func staysWithin(from, to *url.URL) bool {
	losesTLS := from.Scheme == "https" && to.Scheme != "https"
	return !losesTLS && strings.HasSuffix("."+strings.ToLower(to.Hostname()), "."+strings.ToLower(from.Hostname()))
}

// sigV4 signs requests with the AWS SDK's usual credentials.
type sigV4 struct {
	next    http.RoundTripper
	signer  *v4.Signer
	config  aws.Config
	service string
}

func newSigV4(ctx context.Context, props map[string]string, next http.RoundTripper) (http.RoundTripper, error) {
	config, err := awsconfig.Load(ctx, awsconfig.Account{Region: props["rest.signing-region"]})
	return sigV4{next: next, signer: v4.NewSigner(), config: config, service: cmp.Or(props["rest.signing-name"], "execute-api")}, err
}

func (s sigV4) RoundTrip(r *http.Request) (*http.Response, error) {
	hash, err := hashBody(r)
	if err != nil {
		return nil, err
	}
	credentials, err := s.config.Credentials.Retrieve(r.Context())
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.Header.Set("X-Amz-Content-Sha256", hash)
	if err := s.signer.SignHTTP(r.Context(), credentials, r, hash, s.service, s.config.Region, time.Now()); err != nil {
		return nil, err
	}
	return s.next.RoundTrip(r)
}

func hashBody(r *http.Request) (string, error) {
	hash := sha256.New()
	if r.GetBody != nil {
		body, err := r.GetBody()
		if err != nil {
			return "", err
		}
		if _, err := io.Copy(hash, body); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
