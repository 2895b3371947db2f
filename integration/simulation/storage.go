package simulation

import (
	"context"
	"fmt"
	"strings"

	"github.com/minio/crc64nvme"

	"sinter/integration/simulation/format"
	"sinter/shared/objects"
	"sinter/shared/queue"
)

const (
	lakeBucket = "s3://lake/"
	workFolder = "s3://work/jobs"
	// damagedBytes get one flipped bit each.
	damagedBytes = 1
)

// storage is the store as an actor reaches it.
type storage struct{ *actor }

func (s storage) Get(ctx context.Context, location string) (data []byte, err error) {
	err = s.do(ctx, opRead, location, func(f fault) (err error) {
		data, err = s.store.Get(ctx, location)
		if f == shortRead && len(data) > 0 {
			data = data[:s.cut(location, data)]
		}
		return err
	})
	return data, err
}

// cut ends an Avro file after a block, where nothing in the file itself shows it.
func (s storage) cut(location string, data []byte) int {
	share := s.random.Float64()
	if strings.HasSuffix(location, ".avro") {
		if ends := format.BlockEnds(data); ends != nil {
			return ends[int(share*float64(len(ends)))]
		}
	}
	return int(share * float64(len(data)))
}

func (s storage) ReadAt(ctx context.Context, location string, offset int64, into []byte) error {
	return s.do(ctx, opRead, fmt.Sprint(location, " from ", offset), func(f fault) error {
		if f == shortRead {
			return fmt.Errorf("read %s: %w", location, objects.ErrTooShort)
		}
		return s.store.ReadAt(ctx, location, offset, into)
	})
}

func (s storage) Size(ctx context.Context, location string) (int64, error) {
	return ask(ctx, s.actor, opList, location, func() (int64, error) { return s.store.Size(ctx, location) })
}

func (s storage) List(ctx context.Context, prefix, after string) objects.Pages {
	return s.pages(ctx, prefix, s.store.List(ctx, prefix, after))
}

func (s storage) Uploads(ctx context.Context, prefix string) objects.Pages {
	return s.pages(ctx, prefix, s.store.Uploads(ctx, prefix))
}

// pages takes a turn before the listing starts, and another before each page is handed on.
func (s storage) pages(ctx context.Context, prefix string, pages objects.Pages) objects.Pages {
	return func(yield func([]objects.Object, error) bool) {
		turn := func() error { return s.do(ctx, opList, prefix, func(fault) error { return nil }) }
		if err := turn(); err != nil {
			yield(nil, err)
			return
		}
		for page := range pages {
			if err := turn(); err != nil {
				yield(nil, err)
				return
			}
			if !yield(page, nil) {
				return
			}
		}
	}
}

func (s storage) Create(ctx context.Context, location string) (objects.Writer, error) {
	if s.alive.Err() != nil {
		return nil, errKilled
	}
	w, err := s.store.Create(ctx, location)
	return &upload{storage: s, ctx: ctx, location: location, inner: w}, err
}

type upload struct {
	storage
	ctx      context.Context
	location string
	inner    objects.Writer
	data     []byte
}

func (u *upload) Write(data []byte) (int, error) {
	u.data = append(u.data, data...)
	return len(data), nil
}

func (u *upload) Finish() error {
	return u.do(u.ctx, opWrite, u.location, func(f fault) error {
		if f == corrupted {
			damaged := u.data[int(u.random.Float64()*float64(len(u.data)-damagedBytes)):][:damagedBytes]
			u.tally[fmt.Sprint("fault: output corrupted, with checksums: ", u.proves)]++
			for i := range damaged {
				damaged[i] ^= 1 << u.random.IntN(8)
			}
		}
		if _, err := u.store.Peek(u.location); err == nil && strings.HasPrefix(u.location, lakeBucket) {
			u.fail(fmt.Errorf("%s overwrote %s", u.role, u.location))
		}
		_, _ = u.inner.Write(u.data)
		if strings.HasSuffix(u.location, ".parquet") {
			u.authors[u.location] = u.actor
		}
		u.announce(u.location)
		return u.inner.Finish()
	})
}

// StoredChecksum is of the bytes as they arrived, damage included.
func (u *upload) StoredChecksum() (crc uint64, proven bool) {
	if !u.proves {
		return 0, false
	}
	return crc64nvme.Checksum(u.data), true
}

// Abort leaves the upload of a killed process unfinished.
func (u *upload) Abort() {
	if u.alive.Err() == nil {
		u.inner.Abort()
	}
}

func (s storage) AbortUpload(ctx context.Context, location, id string) error {
	return s.do(ctx, opDelete, location, func(fault) error {
		s.tally["purged: uploads"]++
		return s.store.AbortUpload(ctx, location, id)
	})
}

func (s storage) Delete(ctx context.Context, location string) error {
	return s.do(ctx, opDelete, location, func(fault) error { return s.remove(ctx, location) })
}

func (s storage) DeleteMany(ctx context.Context, locations []string) (map[string]error, error) {
	failed := map[string]error{}
	err := s.do(ctx, opDelete, fmt.Sprint(len(locations), " files"), func(f fault) error {
		for _, location := range locations {
			if f == partly && s.chance(0.5) {
				failed[location] = fmt.Errorf("delete %s: %w", location, pick(s.random, objects.ErrBusy, errDenied))
			} else if err := s.remove(ctx, location); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return failed, nil
}

// remove shows the oracle every deletion outside the work area.
func (s storage) remove(ctx context.Context, location string) error {
	if file, stored := s.store.Stat(location); stored && !strings.HasPrefix(location, workFolder) {
		if s.role != string(queue.Purge) {
			s.fail(fmt.Errorf("%s deleted %s, which only purge may", s.role, location))
		}
		s.note(s.actor, "deleted", location)
		s.fail(s.oracle.Deletion(location, file.Modified, s.began))
		s.tally["purged: "+location[strings.LastIndexByte(location, '.'):]+" files"]++
	}
	return s.store.Delete(ctx, location)
}
