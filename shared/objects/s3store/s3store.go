// Package s3store keeps objects in S3 or a store that speaks its API.
package s3store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"sinter/shared/limits"
	"sinter/shared/objects"
)

// bodyAttempts covers connections that drop inside a response, which the SDK does not retry.
const bodyAttempts = 3

// Store serves locations under objects.S3Schemes.
type Store struct {
	client   *s3.Client
	settings Settings
}

// Get implements objects.Store.
func (s *Store) Get(ctx context.Context, location string) ([]byte, error) {
	return s.get(ctx, location, nil)
}

// GetRange implements objects.Store.
func (s *Store) GetRange(ctx context.Context, location string, offset, length int64) ([]byte, error) {
	if length == 0 {
		return nil, nil
	}
	data, err := s.get(ctx, location, aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)))
	switch got := int64(len(data)); {
	case err != nil:
		return nil, err
	case got < length:
		return nil, describe("read", location, objects.ErrTooShort)
	case got > length:
		return nil, describe("read", location, errors.New("the store ignored the requested range"))
	}
	return data, nil
}

func (s *Store) get(ctx context.Context, location string, byteRange *string) ([]byte, error) {
	bucket, key, err := split(location)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: key, Range: byteRange})
		if err != nil {
			return nil, describe("read", location, err)
		}
		if err := limits.Check(limits.WholeFile, aws.ToInt64(out.ContentLength)); err != nil && byteRange == nil {
			_ = out.Body.Close()
			return nil, describe("read", location, err)
		}
		data, err := readBody(out)
		if err == nil || attempt == bodyAttempts {
			return data, describe("read", location, err)
		}
	}
}

func readBody(out *s3.GetObjectOutput) ([]byte, error) {
	defer out.Body.Close()
	if out.ContentLength == nil || *out.ContentLength < 0 {
		return io.ReadAll(out.Body)
	}
	data := make([]byte, *out.ContentLength)
	_, err := io.ReadFull(out.Body, data)
	return data, err
}

// Create implements objects.Store.
func (s *Store) Create(ctx context.Context, location string) (objects.Writer, error) {
	bucket, key, err := split(location)
	if err != nil {
		return nil, err
	}
	return &upload{ctx: ctx, store: s, location: location, bucket: bucket, key: key}, nil
}

func split(location string) (bucket, key *string, err error) {
	b, k, ok := objects.SplitS3(location)
	if !ok || k == "" {
		return nil, nil, fmt.Errorf("%s is not the location of an S3 object", location)
	}
	return &b, &k, nil
}

func describe(verb, location string, err error) error {
	if err == nil {
		return nil
	}
	var code string
	var status int
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	switch {
	case code == "NoSuchKey" || code == "NotFound" || code == "NoSuchUpload":
		err = objects.ErrNotFound
	case code == "InvalidRange":
		err = objects.ErrTooShort
	case status == http.StatusNotImplemented:
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		strings.HasPrefix(code, "SlowDown") || code == "InternalError" || code == "ServiceUnavailable":
		err = fmt.Errorf("%w: %w", objects.ErrBusy, err)
	}
	return fmt.Errorf("%s %s: %w", verb, location, err)
}
