package merge

import (
	"bytes"
	"context"
	"fmt"
	"runtime"

	"github.com/minio/crc64nvme"

	"sinter/shared/buffers"
	"sinter/shared/objects"
)

const (
	// A file is read back in segments, each by itself.
	segmentBytes = 8 << 20
	// A local segment is read in steps that stay in the processor's cache.
	localStepBytes = 256 << 10
	// Even one core has several readers, to hide the latency of storage.
	leastReaders, mostReaders = 4, 6
	// lastBytes are read even from a store that has given proof.
	lastBytes = 16
)

// sent is the checksum of the bytes that go to the store.
type sent struct {
	size int64
	// crcs has the CRC-64/NVME of the file as far as the end of each segment. The last is still open.
	crcs []uint64
	last []byte
}

func (s *sent) add(data []byte) {
	s.last = append(s.last, data[max(len(data)-lastBytes, 0):]...)
	s.last = s.last[:copy(s.last, s.last[max(len(s.last)-lastBytes, 0):])]
	for len(data) > 0 {
		filled := s.size % segmentBytes
		if filled == 0 {
			s.crcs = append(s.crcs, s.crcBefore(len(s.crcs)))
		}
		n := min(int64(len(data)), segmentBytes-filled)
		open := &s.crcs[len(s.crcs)-1]
		*open = crc64nvme.Update(*open, data[:n])
		s.size += n
		data = data[n:]
	}
}

func (s *sent) crcBefore(segment int) uint64 {
	if segment == 0 {
		return 0
	}
	return s.crcs[segment-1]
}

// checkArrival makes sure that the store holds the bytes that were sent.
func (s *sent) checkArrival(ctx context.Context, store objects.Store, path string, object objects.Writer) error {
	crc, proven := objects.StoredChecksum(object)
	// Some stores combine the checksums of parts wrongly, so where they disagree the bytes decide.
	if !proven || crc != s.crcBefore(len(s.crcs)) {
		return s.readBack(ctx, store, path)
	}
	// A checksum does not show that the file can be read: a role may have the right to encrypt, and not to decrypt.
	offset := s.size - int64(len(s.last))
	last, err := objects.GetRange(ctx, store, path, offset, int64(len(s.last)))
	if err == nil && !bytes.Equal(last, s.last) {
		return differs(offset, s.size)
	}
	return err
}

func (s *sent) readBack(ctx context.Context, store objects.Store, path string) error {
	step := min(segmentBytes, s.size)
	if isLocal(path) {
		step = min(localStepBytes, s.size)
	}
	readers := min(max(runtime.GOMAXPROCS(0), leastReaders), mostReaders)
	return spread(ctx, readers, len(s.crcs), func(segment int) error {
		buffer := buffers.Get(int(step))
		defer buffers.Put(buffer)
		start := int64(segment) * segmentBytes
		end := min(start+segmentBytes, s.size)
		crc := s.crcBefore(segment)
		for offset := start; offset < end; offset += step {
			data := buffer[:min(step, end-offset)]
			if err := store.ReadAt(ctx, path, offset, data); err != nil {
				return err
			}
			crc = crc64nvme.Update(crc, data)
		}
		if crc != s.crcs[segment] {
			return differs(start, end)
		}
		return nil
	})
}

func differs(from, to int64) error {
	return fmt.Errorf("bytes %d to %d differ from what was written", from, to)
}
