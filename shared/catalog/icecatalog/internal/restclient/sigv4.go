package restclient

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"sinter/shared/awsconfig"
)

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
