package s3store

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"sinter/shared/awsconfig"
	"sinter/shared/objects"
	"sinter/shared/usage"
)

// Settings say how to reach a store. Empty fields take the AWS SDK's defaults.
type Settings struct {
	awsconfig.Account
	// VirtualHosts puts the bucket in the host name even on a custom endpoint.
	VirtualHosts bool
	// SSE is the server-side encryption to ask for, and KMSKey its key.
	SSE    types.ServerSideEncryption
	KMSKey string
}

// SettingsFrom reads Iceberg's s3.* and client.* properties.
func SettingsFrom(props map[string]string) (Settings, error) {
	s := Settings{
		Account: awsconfig.AccountFrom(props, "s3"),
		VirtualHosts: strings.EqualFold(props["s3.force-virtual-addressing"], "true") ||
			strings.EqualFold(props["s3.path-style-access"], "false"),
	}
	encryption := objects.WriteOptionsFrom(props).Encryption()
	s.SSE = sseHeaders[encryption.SSE]
	s.KMSKey = encryption.KMSKey
	return s, encryption.Check()
}

func (s Settings) encryption() objects.WriteOptions {
	for kind, header := range sseHeaders {
		if header == s.SSE {
			return objects.WriteOptions{SSE: kind, KMSKey: s.KMSKey}
		}
	}
	return objects.WriteOptions{SSE: string(s.SSE)}
}

// Open returns a store. It makes no request.
func Open(ctx context.Context, settings Settings) (*Store, error) {
	cfg, err := awsconfig.Load(ctx, settings.Account)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.HTTPClient = metered{o.HTTPClient}
		o.Region = cmp.Or(o.Region, "us-east-1")
		if settings.Endpoint != "" {
			o.BaseEndpoint = &settings.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil && !settings.VirtualHosts
		// The SDK stops retrying once many requests have failed, and its error then hides the store's.
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) { o.RateLimiter = ratelimit.None })
		// Many compatible stores reject the SDK's default CRC32 trailers.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return &Store{client: client, options: new(settings.encryption()), demandChecksum: &sync.Map{}, checksParts: &sync.Map{}}, nil
}

// metered counts requests as S3 bills them, retries included.
type metered struct{ s3.HTTPClient }

func (m metered) Do(r *http.Request) (*http.Response, error) {
	switch operation := awsmiddleware.GetOperationName(r.Context()); operation {
	case "DeleteObject", "DeleteObjects", "AbortMultipartUpload": // free
	default:
		usage.Count(r.Context(), operation != "GetObject" && operation != "HeadObject")
	}
	return m.HTTPClient.Do(r)
}
