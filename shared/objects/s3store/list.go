package s3store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"sinter/shared/objects"
)

// List implements objects.Store.
func (s *Store) List(ctx context.Context, prefix, after string) objects.Pages {
	bucket, key, _ := objects.SplitS3(prefix)
	root := strings.TrimSuffix(prefix, key)
	return func(yield func([]objects.Object, error) bool) {
		// XML cannot carry every key, so they are asked for encoded.
		input := &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &key, EncodingType: types.EncodingTypeUrl}
		if after != "" {
			input.StartAfter = aws.String(strings.TrimPrefix(after, root))
		}
		last := after
		for {
			out, err := s.client.ListObjectsV2(ctx, input)
			if err != nil {
				yield(nil, describe("list", prefix, err))
				return
			}
			page := make([]objects.Object, len(out.Contents))
			for i, o := range out.Contents {
				page[i] = objects.Object{Location: root + decodeKey(o.Key, out.EncodingType), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)}
				if page[i].Location <= last {
					yield(nil, fmt.Errorf("list %s: the store does not list in key order, as S3 directory buckets do not; use an inventory report", prefix))
					return
				}
				last = page[i].Location
			}
			if !yield(page, nil) || !aws.ToBool(out.IsTruncated) {
				return
			}
			input.ContinuationToken = out.NextContinuationToken
		}
	}
}

// Uploads implements objects.Store.
func (s *Store) Uploads(ctx context.Context, prefix string) objects.Pages {
	bucket, key, _ := objects.SplitS3(prefix)
	root := strings.TrimSuffix(prefix, key)
	return func(yield func([]objects.Object, error) bool) {
		input := &s3.ListMultipartUploadsInput{Bucket: &bucket, Prefix: &key}
		for {
			out, err := s.client.ListMultipartUploads(ctx, input)
			if err != nil {
				err = describe("list the uploads of", prefix, err)
				if !errors.Is(err, objects.ErrNotFound) {
					yield(nil, err)
				}
				return
			}
			var page []objects.Object
			for _, u := range out.Uploads {
				page = append(page, objects.Object{Location: root + aws.ToString(u.Key), Modified: aws.ToTime(u.Initiated), Upload: aws.ToString(u.UploadId)})
			}
			if !yield(page, nil) || !aws.ToBool(out.IsTruncated) || len(page) == 0 {
				return
			}
			input.KeyMarker, input.UploadIdMarker = out.NextKeyMarker, out.NextUploadIdMarker
		}
	}
}

// decodeKey undoes the encoding, if the store says that it applied it.
func decodeKey(key *string, encoding types.EncodingType) string {
	if decoded, err := url.QueryUnescape(aws.ToString(key)); encoding == types.EncodingTypeUrl && err == nil {
		return decoded
	}
	return aws.ToString(key)
}
