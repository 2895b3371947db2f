package s3store

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"sinter/shared/objects"
)

// Delete implements objects.Store.
func (s *Store) Delete(ctx context.Context, location string) error {
	bucket, key, err := split(location)
	if err != nil {
		return describe("delete", location, err)
	}
	_, err = s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key})
	return unlessMissing(describe("delete", location, err))
}

// DeleteMany implements objects.Store.
func (s *Store) DeleteMany(ctx context.Context, locations []string) (map[string]error, error) {
	failed := map[string]error{}
	byKey := map[string]string{}
	input := &s3.DeleteObjectsInput{Delete: &types.Delete{Quiet: aws.Bool(true)}}
	for _, location := range locations {
		bucket, key, err := split(location)
		switch {
		case err != nil:
			err = describe("delete", location, err)
		case input.Bucket != nil && *bucket != *input.Bucket:
			err = fmt.Errorf("delete %s: it is not in the bucket of its batch", location)
		case !survivesXML(*key):
			err = s.Delete(ctx, location)
		default:
			input.Bucket = bucket
			byKey[*key] = location
			input.Delete.Objects = append(input.Delete.Objects, types.ObjectIdentifier{Key: key})
		}
		if err != nil {
			failed[location] = err
		}
	}
	if input.Bucket == nil {
		return failed, nil
	}
	out, err := s.client.DeleteObjects(ctx, input, s3.WithAPIOptions(checkWithMD5))
	if err != nil {
		return nil, describe("delete", objects.BatchName(locations), err)
	}
	for _, e := range out.Errors {
		cause := &smithy.GenericAPIError{Code: aws.ToString(e.Code), Message: aws.ToString(e.Message)}
		location, ours := byKey[aws.ToString(e.Key)]
		if !ours {
			return nil, describe("delete", aws.ToString(e.Key), cause)
		}
		if err := unlessMissing(describe("delete", location, cause)); err != nil {
			failed[location] = err
		}
	}
	return failed, nil
}

// survivesXML is false for a key that a batch request would turn into another.
func survivesXML(key string) bool {
	return utf8.ValidString(key) && !strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// checkWithMD5 replaces the SDK's CRC32, which many compatible stores reject, with the header that all accept.
func checkWithMD5(stack *middleware.Stack) error {
	_, _ = stack.Initialize.Remove("AWSChecksum:SetupInputContext")
	_, _ = stack.Finalize.Remove("AWSChecksum:ComputeInputPayloadChecksum")
	_, _ = stack.Finalize.Remove("addInputChecksumTrailer")
	return smithyhttp.AddContentChecksumMiddleware(stack)
}

// AbortUpload implements objects.Store.
func (s *Store) AbortUpload(ctx context.Context, location, upload string) error {
	bucket, key, err := split(location)
	if err != nil {
		return describe("abort the upload of", location, err)
	}
	_, err = s.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: bucket, Key: key, UploadId: &upload})
	return unlessMissing(describe("abort the upload of", location, err))
}
