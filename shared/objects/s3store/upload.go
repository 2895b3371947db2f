package s3store

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/minio/crc64nvme"
	"golang.org/x/sync/errgroup"

	"sinter/shared/job"
)

const (
	// A request costs as much as sending 17 MB from a function does, so parts are large.
	partSize = 64 << 20
	// partsInMemory counts the part that is being filled, and those in flight.
	partsInMemory = 2
	abortTimeout  = 10 * time.Second
)

// upload sends parts while the object is still being written. An object of
// one part costs a single PUT.
type upload struct {
	ctx         context.Context
	store       *Store
	location    string
	bucket, key *string

	filling body
	id      *string // nil unless a multipart upload is open
	// summed is set if each part goes with its checksum.
	summed   bool
	parts    []*types.CompletedPart
	inFlight *errgroup.Group
	partCtx  context.Context
	// sending has an entry for each part in flight.
	sending chan struct{}
	// reported is the checksum that the store gave for the finished object, if any.
	reported *string
}

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if u.filling.size == partSize {
			if err := u.sendPart(); err != nil {
				return 0, u.store.describeWrite(u.location, err)
			}
		}
		n := min(len(rest), partSize-u.filling.size)
		u.filling.add(rest[:n])
		rest = rest[n:]
	}
	return len(p), nil
}

// sendPart returns once there is memory for another part.
func (u *upload) sendPart() error {
	if u.id == nil {
		u.inFlight, u.partCtx = errgroup.WithContext(u.ctx)
		u.sending = make(chan struct{}, partsInMemory)
		if err := u.begin(); err != nil {
			return err
		}
	}
	part := &types.CompletedPart{PartNumber: aws.Int32(int32(len(u.parts) + 1))}
	u.parts = append(u.parts, part)
	full := u.filling
	u.filling = body{}
	u.sending <- struct{}{}
	u.inFlight.Go(func() error {
		defer func() { <-u.sending }()
		return job.Catch(func() error { return u.uploadPart(part, &full) })
	})
	u.awaitMemory()
	return context.Cause(u.partCtx)
}

// awaitMemory waits until sending has room for one more, and leaves that room free.
func (u *upload) awaitMemory() {
	u.sending <- struct{}{}
	<-u.sending
}

// create opens a multipart upload. The algorithm may be empty.
func (u *upload) create(algorithm types.ChecksumAlgorithm) error {
	input := u.store.multipartInput(u.bucket, u.key)
	if algorithm != "" {
		input.ChecksumAlgorithm = algorithm
		input.ChecksumType = types.ChecksumTypeFullObject
	}
	out, err := u.store.client.CreateMultipartUpload(u.ctx, input)
	if err != nil {
		return err
	}
	u.id = out.UploadId
	u.summed = algorithm != "" && out.ChecksumAlgorithm == algorithm
	return nil
}

func (u *upload) uploadPart(part *types.CompletedPart, data *body) error {
	send := func(contentMD5 *string) error {
		out, err := u.store.client.UploadPart(u.partCtx, &s3.UploadPartInput{
			Bucket: u.bucket, Key: u.key, UploadId: u.id, PartNumber: part.PartNumber,
			Body: data.reader(), ContentMD5: contentMD5, ChecksumCRC64NVME: part.ChecksumCRC64NVME,
		})
		if err != nil {
			return err
		}
		part.ETag = out.ETag
		data.release()
		return nil
	}
	if !u.summed {
		return u.store.checksummed(*u.bucket, data, send)
	}
	part.ChecksumCRC64NVME = data.sum(crc64nvme.New())
	return u.noteRefusal(send(u.store.wantedMD5(*u.bucket, data)))
}

func (u *upload) Finish() error {
	finish := u.complete
	if u.id == nil {
		finish = u.put
	}
	return u.store.describeWrite(u.location, finish())
}

func (u *upload) put() error {
	data := u.filling
	u.filling = body{}
	return u.store.checksummed(*u.bucket, &data, func(contentMD5 *string) error {
		input := u.store.putInput(u.bucket, u.key)
		input.Body = data.reader()
		input.ContentMD5 = contentMD5
		out, err := u.store.client.PutObject(u.ctx, input)
		if err != nil {
			return err
		}
		u.reported = out.ChecksumCRC64NVME
		data.release()
		return nil
	})
}

func (u *upload) complete() error {
	if err := u.sendPart(); err != nil {
		return err
	}
	if err := u.inFlight.Wait(); err != nil {
		return err
	}
	parts := make([]types.CompletedPart, len(u.parts))
	for i, part := range u.parts {
		parts[i] = *part
	}
	out, err := u.store.client.CompleteMultipartUpload(u.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: u.bucket, Key: u.key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	if err != nil {
		return u.noteRefusal(err)
	}
	u.id = nil
	if out.ChecksumType != types.ChecksumTypeComposite { // that is a checksum of the parts' checksums
		u.reported = out.ChecksumCRC64NVME
	}
	return nil
}

// Abort outlives a cancelled context, because abandoned parts are billed.
func (u *upload) Abort() {
	if u.inFlight != nil {
		_ = u.inFlight.Wait()
	}
	u.discard()
}

func (u *upload) discard() {
	if u.id == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
	defer cancel()
	_, _ = u.store.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: u.bucket, Key: u.key, UploadId: u.id})
	u.id = nil
}
