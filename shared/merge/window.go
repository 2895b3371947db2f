package merge

import (
	"slices"

	"sinter/shared/buffers"
	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/objects"
)

// A file or row group up to residentBytes is fetched in one request, and a larger one through a window of windowBytes.
const (
	residentBytes = 32 << 20
	windowBytes   = 8 << 20
)

// span is a range of a file, in memory.
type span struct {
	offset int64
	data   []byte
}

func (s span) end() int64 { return s.offset + int64(len(s.data)) }

// slice returns up to limit bytes from offset, if it has at least need of them.
func (s span) slice(offset, need, limit int64) ([]byte, bool) {
	start, size := offset-s.offset, int64(len(s.data))
	if start < 0 || start+need > size {
		return nil, false
	}
	return s.data[start:min(start+limit, size)], true
}

// window reads a range of a file through one buffer, except where the file already holds the bytes.
type window struct {
	file *file
	// size is the least size of the buffer. It is filled as far as end.
	size, end int64
	buffer    span
}

// fetch is a column.Fetch.
func (w *window) fetch(offset, need, limit int64) ([]byte, error) {
	if !w.file.contains(offset, limit) {
		return nil, errOutside
	}
	if data, ok := w.file.inMemory(offset, need, limit); ok {
		return data, nil
	}
	if data, ok := w.buffer.slice(offset, need, limit); ok {
		return data, nil
	}
	if err := w.moveTo(offset, need); err != nil {
		return nil, err
	}
	data, _ := w.buffer.slice(offset, need, limit)
	return data, nil
}

// moveTo fills the buffer from offset, with at least need bytes. Those that it has already are not fetched again.
func (w *window) moveTo(offset, need int64) error {
	kept, _ := w.buffer.slice(offset, 0, need)
	data := w.buffer.data
	if int64(cap(data)) < need {
		defer buffers.Put(data)
		data = buffers.Get(int(max(need, w.size)))
	}
	ahead := min(int64(cap(data)), w.end-offset)
	w.buffer = span{offset, data[:max(need, ahead)]}
	n := copy(w.buffer.data, kept)
	if err := w.file.fill(span{offset + int64(n), w.buffer.data[n:]}); err != nil {
		w.release()
		return err
	}
	return nil
}

// release recycles the buffer. It is optional.
func (w *window) release() {
	buffers.Put(w.buffer.data)
	w.buffer = span{}
}

// fetchChunk returns the way to read a column chunk, up to about ahead bytes at a time.
func (f *file) fetchChunk(meta *footer.Column, ahead int64) column.Fetch {
	w := f.chunkWindow(meta, ahead)
	return w.fetch
}

func (f *file) chunkWindow(meta *footer.Column, ahead int64) window {
	return window{file: f, size: min(ahead, meta.CompressedSize), end: meta.Start() + meta.CompressedSize}
}

// read returns exactly one range.
func (f *file) read(offset, length int64) ([]byte, error) {
	w := window{file: f, end: offset + length}
	return w.fetch(offset, length, length)
}

// hold keeps a range in memory, until release.
func (f *file) hold(from, to int64) error {
	length := to - from
	if _, ok := f.inMemory(from, length, length); ok {
		return nil
	}
	if !f.contains(from, length) {
		return errOutside
	}
	s := span{from, buffers.Get(int(length))}
	if err := f.fill(s); err != nil {
		return err
	}
	f.spans = append(slices.Clip(f.spans), s) // a view starts with its file's slice
	f.borrowed = append(f.borrowed, s.data)
	return nil
}

// release recycles what the file holds. Nothing that was read from it may be used afterwards.
func (f *file) release() {
	for _, buffer := range f.borrowed {
		buffers.Put(buffer)
	}
	f.spans, f.borrowed = nil, nil
}

// fill reads a span from storage. A missing, short or archived file is the file's fault, and any other failure the store's.
func (f *file) fill(s span) error {
	err := f.store.ReadAt(f.ctx, f.path, s.offset, s.data)
	if err != nil && !objects.IsAboutFile(err) {
		return storageError{err}
	}
	return err
}

func (f *file) inMemory(offset, need, limit int64) ([]byte, bool) {
	for _, s := range f.spans {
		if data, ok := s.slice(offset, need, limit); ok {
			return data, true
		}
	}
	return nil, false
}

// withGroup returns a view that holds the row group in memory, if it is small enough. Release it before f.
func (f *file) withGroup(group *footer.RowGroup) (_ *file, err error) {
	defer recoverInto(&err)
	from, to := f.size, int64(0)
	for i := range group.Columns {
		meta := &group.Columns[i].Meta
		from, to = min(from, meta.Start()), max(to, meta.Start()+meta.CompressedSize)
	}
	view := *f
	view.borrowed = nil
	if to <= from || to-from > residentBytes {
		return &view, nil
	}
	return &view, view.hold(from, to)
}
