package merge

import (
	"cmp"
	"sync"
	"sync/atomic"

	"sinter/shared/merge/internal/spool"
)

const (
	// readerBytes is for the pages, dictionaries and windows that the readers of all columns keep between two pieces.
	readerBytes = 96 << 20
	// allVectorBytes is for one Vector of each column.
	allVectorBytes = 16 << 20
	// leastWindowBytes is what a column fetches at once, however many there are.
	leastWindowBytes = 128 << 10
)

// readerMemory is shared by readers that go through a row group side by side. Each needs a decoded page and a
// dictionary, whose sizes the input's writer chose. Those that do not fit decode the rest of their chunk to disk. Close it.
type readerMemory struct {
	budget, columns int64
	held            atomic.Int64
	// windows is what the columns of one row group share for fetching it.
	windows int64

	mu sync.Mutex
	// spools has a file for each row group, so that its space is free once the row group is read.
	spools map[groupID]*spool.File
}

// groupID is an input's path, and the position of a row group in it.
type groupID struct {
	path  string
	start int64
}

func newReaderMemory(budget int64, columns int) *readerMemory {
	return &readerMemory{
		budget: cmp.Or(budget, readerBytes), columns: int64(max(columns, 1)), windows: residentBytes, spools: map[groupID]*spool.File{},
	}
}

// vectorBytes is one column's share of allVectorBytes.
func (m *readerMemory) vectorBytes() int {
	return int(min(max(allVectorBytes/m.columns, 4<<10), 1<<20))
}

// crowded reports whether a reader of this size should give its memory up. One that is alone in being
// large should not: it would save nothing that it has not already used.
func (m *readerMemory) crowded(size int64) bool {
	others := m.held.Load() - size
	return size > m.budget/m.columns && others > m.budget
}

func (m *readerMemory) newSpool(group groupID) *spool.Queue {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.spools[group] == nil {
		m.spools[group] = new(spool.File)
	}
	return m.spools[group].NewQueue()
}

func (m *readerMemory) close() {
	for _, file := range m.spools {
		file.Close()
	}
}

// settle gives up what the reader keeps for its next piece, if there is no room for that.
func (r *leafReader) settle(p piece) error {
	if r.reader.Finished() {
		r.window.release()
	}
	r.account()
	switch {
	case !r.memory.crowded(r.held):
	case r.reader.Finished():
		r.release()
	case !r.reader.Spooled():
		if err := r.reader.Spool(r.memory.newSpool(groupID{p.source.Path, p.start})); err != nil {
			return err
		}
		r.window.release()
		r.account()
	}
	return nil
}

// release drops the buffers of a reader that is between two chunks.
func (r *leafReader) release() {
	r.window.release()
	*r = leafReader{leaf: r.leaf, memory: r.memory, held: r.held}
	r.account()
}

func (r *leafReader) account() {
	held := int64(r.reader.Capacity() + cap(r.window.buffer.data))
	r.memory.held.Add(held - r.held)
	r.held = held
}
