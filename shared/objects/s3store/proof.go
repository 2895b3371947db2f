package s3store

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/minio/crc64nvme"

	"sinter/shared/objects"
)

// An upload never tells the store the checksum of the whole object, so one in the answer cannot be an echo.
//
// S3 works it out unasked. Others, such as MinIO, only combine the checksums that came with the parts.
// That proves something only if they check those, so a bucket is sent none until it has refused a wrong one.

// StoredChecksum implements objects.Prover.
func (u *upload) StoredChecksum() (crc uint64, proven bool) {
	raw, err := base64.StdEncoding.DecodeString(aws.ToString(u.reported))
	if err != nil || len(raw) != crc64nvme.Size || u.store.options.ReadBack {
		return 0, false
	}
	return binary.BigEndian.Uint64(raw), true
}

// begin opens a multipart upload, with checksums on its parts if those make a proof.
func (u *upload) begin() error {
	checks, known := u.store.checksParts.Load(*u.bucket)
	knownNotTo := known && !checks.(bool)
	if u.store.IsAWS() || u.store.options.ReadBack || knownNotTo {
		return u.create("")
	}
	err := u.create(types.ChecksumAlgorithmCrc64nvme)
	if err == nil && u.summed && !known {
		err = u.sendWrongChecksum()
		u.summed = isMismatch(err)
	}
	if u.summed {
		u.store.checksParts.Store(*u.bucket, true)
		return nil
	}
	u.discard()
	if err := u.create(""); err != nil {
		return err
	}
	if err == nil || isRefusal(err) {
		u.store.checksParts.Store(*u.bucket, false)
	}
	return nil
}

// sendWrongChecksum has the headers of a real part. If the store takes it, its upload is aborted.
func (u *upload) sendWrongChecksum() error {
	var data body
	data.add([]byte("not empty"))
	_, err := u.store.client.UploadPart(u.ctx, &s3.UploadPartInput{
		Bucket: u.bucket, Key: u.key, UploadId: u.id, PartNumber: aws.Int32(1),
		Body: data.reader(), ContentMD5: u.store.wantedMD5(*u.bucket, &data), ChecksumCRC64NVME: new(body).sum(crc64nvme.New()),
	})
	return err
}

// noteRefusal has later uploads go without checksums, if the store has refused one that had them.
func (u *upload) noteRefusal(err error) error {
	if !u.summed || !isRefusal(err) || isMismatch(err) {
		return err
	}
	u.store.checksParts.Store(*u.bucket, false)
	return fmt.Errorf("with checksums on its parts, which %s=true turns off: %w", objects.ReadBackProperty, err)
}

// isMismatch knows S3's code and MinIO's.
func isMismatch(err error) bool {
	code := codeOf(err)
	return code == "BadDigest" || code == "XAmzContentChecksumMismatch"
}

// isRefusal reports whether the store would answer the same request in the same way later.
func isRefusal(err error) bool {
	status := statusOf(err)
	return status == http.StatusBadRequest || status == http.StatusForbidden || status == http.StatusNotImplemented
}
