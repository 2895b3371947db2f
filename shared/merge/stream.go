package merge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/extsort/columnar"
	"sinter/shared/merge/footer"
)

// streamBudget is what the readers and the fetched inputs of a re-encoding may take.
const streamBudget = readerBytes + prefetchBytes

// streaming finds the inputs that are already in order, and merges them without sorting or spilling their rows.
// It goes by their keys alone: no name, footer or manifest entry is taken at its word.
type streaming struct {
	budget int64
	// probe reads only the columns of the order.
	probe     *batchReader
	lanes     lanes
	keptBytes int64
	// memories are those of the probe and of the lanes.
	memories []*readerMemory
}

// batchBytes is the encoded size of the batch that each lane has ready: 320 KiB by default.
func (s *streaming) batchBytes() int64 { return s.budget / 512 }

// leastRefetched is the size under which sorting a remote file costs less than a second request for it: 320 KiB by default.
func (s *streaming) leastRefetched() int64 { return s.budget / 512 }

// fetching returns the size up to which a file is fetched whole, and the least memory through which a larger one is read.
// By default both are 2 MiB on a local disk, and they are 32 and 8 MiB elsewhere.
func (s *streaming) fetching(path string) (wholeBytes, windows int64) {
	if isLocal(path) {
		return s.budget / 80, s.budget / 80
	}
	return residentBytes, s.budget / 20
}

func (m *merger) startStreaming() error {
	var leaves []*node
	for _, f := range m.Order.Fields {
		if placeOf(leaves, f.ID) < 0 {
			leaves = append(leaves, m.settings.schema.leaves[m.leafOf(f.ID)])
		}
	}
	memory := newReaderMemory(m.ReaderBudget, len(leaves))
	memory.windows *= int64(len(m.settings.schema.leaves) / max(len(leaves), 1)) // it is divided among all columns
	probe, err := m.newBatchReader(leaves, memory)
	if err != nil {
		return err
	}
	budget := cmp.Or(int64(m.StreamBudget), streamBudget)
	s := &streaming{budget: budget, probe: probe, lanes: lanes{room: budget}, memories: []*readerMemory{memory}}
	probe.batchBytes = s.batchBytes()
	probe.numbered = false
	m.sorting.streaming = s
	// Memory goes to the large inputs first. Those of about one size stay in order, which is that of their keys.
	m.Inputs = slices.SortedStableFunc(slices.Values(m.Inputs), func(a, b Input) int { return sizeClass(b) - sizeClass(a) })
	return nil
}

// sizeClass goes up by one at each eightfold size.
func sizeClass(input Input) int { return bits.Len64(uint64(max(input.Size, 0))) / 3 }

var errNotStreamed = errors.New("the input is out of order, or there is no room for it")

// admit reports whether an input will be streamed. Its first live row has this number.
func (s *streaming) admit(ctx context.Context, input *source, number int64) (bool, error) {
	if s == nil || input.avro != nil { // reading the keys of an Avro file means decoding it
		return false, nil
	}
	in := &sortedInput{Input: input.Input, number: number, readBytes: readerBytesOf(input)}
	in.small = in.readBytes > uncompressedBytesOf(input)
	remote := !isLocal(input.Path)
	keep := remote && s.keptBytes+input.held <= s.budget/2
	if remote && !keep && input.size < s.leastRefetched() {
		return false, nil
	}
	if keep {
		in.keptBytes = input.held
	}
	in.readBytes += s.fetchedBytesOf(input, keep)
	if err := s.readRange(ctx, input, in); err != nil {
		return false, ignore(err, errNotStreamed)
	}
	if in.first == nil || !s.lanes.add(in) { // it may have no live row
		return false, nil
	}
	if keep {
		in.kept = input.detach()
		s.keptBytes += in.keptBytes
	}
	return true, nil
}

// fetchedBytesOf is how much of an input's stored bytes its lane holds at once, beyond any that are kept.
func (s *streaming) fetchedBytesOf(input *source, kept bool) int64 {
	wholeBytes, windows := s.fetching(input.Path)
	switch {
	case input.size <= wholeBytes && kept:
		return 0
	case input.size <= wholeBytes:
		return input.size
	}
	held := max(windows, int64(len(input.origins))*leastWindowBytes)
	for g := range input.footer.RowGroups {
		if size := input.footer.RowGroups[g].CompressedSize; size <= wholeBytes {
			held = max(held, size)
		}
	}
	return min(input.size, held)
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// readRange finds an input's first and last key. It stops as soon as the input turns out not to be one for streaming.
func (s *streaming) readRange(ctx context.Context, input *source, in *sortedInput) error {
	defer s.probe.input.discard()
	return s.probe.read(ctx, input, func(b columnar.Batch) error {
		if !b.Follows(in.last) {
			return errNotStreamed
		}
		if in.first == nil {
			in.first = bytes.Clone(b.Key(0))
		}
		in.last = append(in.last[:0], b.Key(b.Rows()-1)...)
		if s.lanes.find(in) == nil {
			return errNotStreamed
		}
		return nil
	})
}

// detach returns a source that has taken over what s holds in memory.
func (s *source) detach() *source {
	taken, f := *s, *s.file
	taken.file = &f
	s.borrowed = nil
	return &taken
}

func uncompressedBytesOf(s *source) (total int64) {
	for g := range s.footer.RowGroups {
		total += s.footer.RowGroups[g].UncompressedSize
	}
	return total
}

// readerBytesOf estimates what the readers of a file hold at once: a dictionary and a page of each column, stored and decoded.
// If that is too low, readerMemory has some of them wait on disk.
func readerBytesOf(s *source) (most int64) {
	for g := range s.footer.RowGroups {
		var total float64
		for i := range s.footer.RowGroups[g].Columns {
			meta := &s.footer.RowGroups[g].Columns[i].Meta
			size := float64(max(meta.UncompressedSize, meta.CompressedSize))
			dictionary := size * float64(max(meta.DataPageOffset-meta.Start(), 0)) / float64(max(meta.CompressedSize, 1))
			const entryBytes = 5 // a level, and an offset or an index
			total += 2*dictionary + (2*max(size-dictionary, 0)+entryBytes*float64(meta.NumValues))/dataPages(meta)
		}
		most = max(most, int64(min(total, 1<<50)))
	}
	return most
}

// dataPages returns how many a chunk has, or 1 if its writer does not say.
func dataPages(meta *footer.Column) (pages float64) {
	for _, stats := range meta.EncodingStats {
		if stats.PageType != format.DictionaryPage {
			pages += float64(stats.Count)
		}
	}
	return max(pages, 1)
}

// spooled reports whether any column had to wait on disk.
func (s *streaming) spooled() bool {
	return s != nil && slices.ContainsFunc(s.memories, func(m *readerMemory) bool { return len(m.spools) > 0 })
}

func (s *streaming) close() {
	if s == nil {
		return
	}
	for _, memory := range s.memories {
		memory.close()
	}
}
