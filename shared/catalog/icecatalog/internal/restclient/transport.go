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

// checkRedirect refuses to turn a commit into a GET, whose answer would pass for success.
func checkRedirect(next *http.Request, via []*http.Request) error {
	switch {
	case next.Method != via[0].Method:
		return fmt.Errorf("the server redirects a %s as a %s; use the address that it redirects to", via[0].Method, next.Method)
	case len(via) >= mostRedirects:
		return errors.New("the server keeps redirecting")
	}
	return nil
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
