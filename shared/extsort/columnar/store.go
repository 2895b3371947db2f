package columnar

import (
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"sinter/shared/buffers"
	"sinter/shared/extsort/scratch"
)

const (
	// Compressing costs more than writing does, unless it saves most of the bytes. Once the file has
	// largeFileBytes, room on the disk counts too, and a quarter is enough.
	largeFileBytes = 1 << 30
	// While it does not pay, it is tried on one frame in so many.
	trialEvery = 64
)

// store keeps frames: in memory while it has room, and then in an encrypted temporary file. Close it.
type store struct {
	room int
	file *scratch.File
	// untried is how many more frames are written without compressing them.
	untried int
}

// storedFrame is in memory if it has data, and otherwise in the file.
type storedFrame struct {
	frame
	offset int64
	// It is compressed if length, which it has in the file, is not its size. sum is of the bytes in the file.
	length, size int
	sum          uint64
}

func diskError(cause error) error {
	return fmt.Errorf("sort on disk: %w; make room there, or point TMPDIR at a larger disk", cause)
}

// put takes over a frame's buffer.
func (s *store) put(f frame) (_ storedFrame, err error) {
	if len(f.data) <= s.room {
		f.data = trimmed(f.data)
		s.room -= cap(f.data)
		return storedFrame{frame: f}, nil
	}
	if s.file == nil {
		s.file, err = scratch.Create("sinter-sort-")
		if err != nil {
			return storedFrame{}, diskError(err)
		}
	}
	data := s.compress(f.data)
	defer buffers.Put(data)
	stored := storedFrame{frame{unpacked: f.unpacked}, s.file.Size(), len(data), len(f.data), xxh3.Hash(data)}
	if _, err := s.file.Write(data); err != nil {
		return storedFrame{}, diskError(err)
	}
	return stored, nil
}

// trimmed exchanges a buffer for one without much spare room.
func trimmed(data []byte) []byte {
	if cap(data)-len(data) <= len(data)/4 {
		return data
	}
	defer buffers.Put(data)
	return append(buffers.Get(len(data))[:0], data...)
}

// compress exchanges a buffer for a shorter one, if that is worth it.
func (s *store) compress(data []byte) []byte {
	if s.untried > 0 {
		s.untried--
		return data
	}
	enough := len(data) / 2
	if s.file.Size() > largeFileBytes {
		enough += len(data) / 4
	}
	compressed := s2.Encode(buffers.Get(s2.MaxEncodedLen(len(data))), data)
	if len(compressed) > enough {
		s.untried = trialEvery - 1
		buffers.Put(compressed)
		return data
	}
	buffers.Put(data)
	return compressed
}

// take gives a frame back, once. Its buffer is then the caller's.
func (s *store) take(stored *storedFrame) (frame, error) {
	f := stored.frame
	stored.data = nil
	if f.data != nil {
		return f, nil
	}
	data := buffers.Get(stored.length)
	if _, err := s.file.ReadAt(data, stored.offset); err != nil {
		return frame{}, diskError(err)
	}
	if xxh3.Hash(data) != stored.sum {
		return frame{}, diskError(errors.New("the temporary file differs from what was written"))
	}
	if stored.length == stored.size {
		f.data = data
		return f, nil
	}
	defer buffers.Put(data)
	var err error
	f.data, err = s2.Decode(buffers.Get(stored.size), data)
	return f, err
}

func (s *store) close() {
	if s.file != nil {
		s.file.Close()
	}
}
