package s3store

import (
	"crypto/md5" //nolint:gosec // S3's own check of an upload
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"sinter/shared/objects"
)

var sseHeaders = map[string]types.ServerSideEncryption{
	objects.SSES3:   types.ServerSideEncryptionAes256,
	objects.SSEKMS:  types.ServerSideEncryptionAwsKms,
	objects.DSSEKMS: types.ServerSideEncryptionAwsKmsDsse,
}

// Writing implements objects.Configurable.
func (s *Store) Writing(options objects.WriteOptions) objects.Store { return s.With(options) }

// With returns the same store, with options over those that it has.
func (s *Store) With(options objects.WriteOptions) *Store {
	changed := *s
	changed.options = new(options.Over(*s.options))
	return &changed
}

// WriteOptions implements objects.Configurable.
func (s *Store) WriteOptions(string) objects.WriteOptions { return *s.options }

// As returns the same store with other credentials.
func (s *Store) As(credentials aws.CredentialsProvider) *Store {
	return s.withClient(func(o *s3.Options) { o.Credentials = credentials })
}

func (s *Store) withClient(change func(*s3.Options)) *Store {
	changed := *s
	changed.client = s3.New(s.client.Options(), change)
	return &changed
}

func (s *Store) putInput(bucket, key *string) *s3.PutObjectInput {
	o := s.options
	tags := url.Values{}
	for name, value := range o.Tags {
		tags.Set(name, value)
	}
	return &s3.PutObjectInput{
		Bucket: bucket, Key: key, ServerSideEncryption: sseHeaders[o.SSE], SSEKMSKeyId: orNil(o.KMSKey),
		Tagging:      orNil(strings.ReplaceAll(tags.Encode(), "+", "%20")),
		StorageClass: types.StorageClass(o.StorageClass), ACL: types.ObjectCannedACL(o.ACL),
	}
}

func (s *Store) multipartInput(bucket, key *string) *s3.CreateMultipartUploadInput {
	put := s.putInput(bucket, key)
	return &s3.CreateMultipartUploadInput{
		Bucket: bucket, Key: key, ServerSideEncryption: put.ServerSideEncryption, SSEKMSKeyId: put.SSEKMSKeyId,
		Tagging: put.Tagging, StorageClass: put.StorageClass, ACL: put.ACL,
	}
}

func orNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// checksummed sends a body with its MD5 if the options or the bucket ask for that, as one with Object Lock does.
// Others get none: it costs more CPU than copying a row group, and directory buckets refuse it.
func (s *Store) checksummed(bucket string, data *body, send func(contentMD5 *string) error) error {
	contentMD5 := s.wantedMD5(bucket, data)
	err := send(contentMD5)
	if contentMD5 != nil || !lacksChecksum(err) {
		return err
	}
	s.demandChecksum.Store(bucket, true)
	return send(s.wantedMD5(bucket, data))
}

// wantedMD5 is nil unless the options or the bucket ask for one.
func (s *Store) wantedMD5(bucket string, data *body) *string {
	if _, demands := s.demandChecksum.Load(bucket); !demands && !s.options.Checksum {
		return nil
	}
	return data.sum(md5.New()) //nolint:gosec // as above
}

func lacksChecksum(err error) bool {
	said := saidBy(err)
	aboutChecksums := strings.Contains(said, "md5") || strings.Contains(said, "checksum")
	return statusOf(err) == http.StatusBadRequest && aboutChecksums && !isMismatch(err)
}

// describeWrite adds to a refusal the properties that may have caused it.
func (s *Store) describeWrite(location string, err error) error {
	var asked []string
	note := func(set bool, property string) {
		if set {
			asked = append(asked, property)
		}
	}
	o := s.options
	note(o.SSE != "", "s3.sse.type="+o.SSE)
	note(o.KMSKey != "", "s3.sse.key="+o.KMSKey+" (which takes kms:GenerateDataKey and kms:Decrypt)")
	note(len(o.Tags) > 0, "s3.write.tags.* (which takes s3:PutObjectTagging)")
	note(o.StorageClass != "", "s3.write.storage-class="+o.StorageClass)
	note(o.ACL != "", "s3.acl="+o.ACL+" (which takes s3:PutObjectAcl)")
	if isRefusal(err) && asked != nil {
		// A task's record keeps only the start of an error.
		err = fmt.Errorf("with %s: %w", strings.Join(asked, ", "), err)
	}
	return describe("write", location, err)
}
