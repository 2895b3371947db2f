// Package s3store keeps objects in S3 or a store that speaks its API.
package s3store

import (
	"context"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"sinter/shared/job"
	"sinter/shared/objects"
)

// Store serves locations under objects.S3Schemes.
type Store struct {
	client *s3.Client
	// options are shared, so nothing may change them.
	options *objects.WriteOptions
	// demandChecksum has the buckets that have refused an upload without one.
	demandChecksum *sync.Map
	// checksParts says, of the buckets that have been tried, whether they refuse a part with a wrong checksum.
	checksParts *sync.Map
}

// Size implements objects.Store.
func (s *Store) Size(ctx context.Context, location string) (int64, error) {
	bucket, key, err := split(location)
	if err != nil {
		return 0, describe("read", location, err)
	}
	out, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key})
	if err != nil {
		return 0, describe("read", location, err)
	}
	return aws.ToInt64(out.ContentLength), nil
}

// Create implements objects.Store.
func (s *Store) Create(ctx context.Context, location string) (objects.Writer, error) {
	bucket, key, err := split(location)
	if err != nil {
		return nil, describe("write", location, err)
	}
	if err := s.options.Check(); err != nil {
		return nil, describe("write", location, job.Refusal(err.Error()))
	}
	return &upload{ctx: ctx, store: s, location: location, bucket: bucket, key: key}, nil
}

func split(location string) (bucket, key *string, err error) {
	b, k, ok := objects.SplitS3(location)
	if !ok || k == "" {
		return nil, nil, fmt.Errorf("%w, or is not the location of an S3 object", objects.ErrUnsupported)
	}
	return &b, &k, nil
}
