package reach

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"sinter/shared/objects"
	"sinter/shared/work"
)

// runLength is how many fingerprints are sorted in memory, and read, at a time: 4 MiB.
const runLength = 1 << 19

// Fingerprint stands for a file by its name alone. Another spelling of its
// folder, or a collision, can therefore only make a dead file look alive.
func Fingerprint(location string) uint64 {
	_, name := objects.Split(location)
	return xxh3.HashString(name)
}

// Run is a file of numbers on a shelf.
type Run struct {
	Name string `json:"name"`
	// Sum exposes a damaged run, which would make live files look dead.
	Sum uint64 `json:"sum,string"`
}

func writeRun(ctx context.Context, shelf work.Shelf, numbers []uint64) (Run, error) {
	data := make([]byte, 0, 8*len(numbers))
	for _, n := range numbers {
		data = binary.LittleEndian.AppendUint64(data, n)
	}
	run := Run{work.NewName("run"), xxh3.Hash(data)}
	return run, objects.Put(ctx, shelf.Store, shelf.Location(run.Name), data)
}

// numbers is the content of a run.
type numbers []byte

func (n numbers) len() int        { return len(n) / 8 }
func (n numbers) at(i int) uint64 { return binary.LittleEndian.Uint64(n[8*i:]) }

func (r Run) read(ctx context.Context, shelf work.Shelf) (numbers, error) {
	data, err := shelf.Store.Get(ctx, shelf.Location(r.Name))
	if err == nil && xxh3.Hash(data) != r.Sum {
		err = fmt.Errorf("the work file %s is damaged", shelf.Location(r.Name))
	}
	return data, err
}

// Fingerprints returns what the run holds.
func (r Run) Fingerprints(ctx context.Context, shelf work.Shelf) ([]uint64, error) {
	data, err := r.read(ctx, shelf)
	all := make([]uint64, data.len())
	for i := range all {
		all[i] = data.at(i)
	}
	return all, err
}

// Set is any number of fingerprints, kept on a shelf as sorted runs.
type Set struct {
	Runs    []Run `json:"runs,omitempty"`
	pending []uint64
}

// Add puts a fingerprint in the set.
func (s *Set) Add(ctx context.Context, shelf work.Shelf, fingerprint uint64) error {
	s.pending = append(s.pending, fingerprint)
	if len(s.pending) < runLength {
		return nil
	}
	// Rewritten manifests repeat the same files, so the buffer is often mostly duplicates.
	s.sort()
	if len(s.pending) < runLength/2 {
		return nil
	}
	return s.Flush(ctx, shelf)
}

func (s *Set) sort() {
	slices.Sort(s.pending)
	s.pending = slices.Compact(s.pending)
}

// Flush stores what was added. Call it before the set itself is saved.
func (s *Set) Flush(ctx context.Context, shelf work.Shelf) error {
	if len(s.pending) == 0 {
		return nil
	}
	s.sort()
	run, err := writeRun(ctx, shelf, s.pending)
	if err == nil {
		s.Runs, s.pending = append(s.Runs, run), s.pending[:0]
	}
	return err
}

// Holds reports, for each fingerprint, whether any of the sets has it. It reads each run once.
func Holds(ctx context.Context, shelf work.Shelf, fingerprints []uint64, sets ...*Set) ([]bool, error) {
	type query struct {
		fingerprint uint64
		index       int
	}
	held, open := make([]bool, len(fingerprints)), make([]query, len(fingerprints))
	for i, fingerprint := range fingerprints {
		open[i] = query{fingerprint, i}
	}
	slices.SortFunc(open, func(a, b query) int { return cmp.Compare(a.fingerprint, b.fingerprint) })
	match := func(length int, at func(int) uint64) {
		next := 0
		open = slices.DeleteFunc(open, func(q query) bool {
			for next < length && at(next) < q.fingerprint {
				next++
			}
			held[q.index] = next < length && at(next) == q.fingerprint
			return held[q.index]
		})
	}
	for _, set := range sets {
		set.sort()
		match(len(set.pending), func(i int) uint64 { return set.pending[i] })
		for i := 0; i < len(set.Runs) && len(open) > 0; i++ {
			run, err := set.Runs[i].read(ctx, shelf)
			if err != nil {
				return nil, err
			}
			match(run.len(), run.at)
		}
	}
	return held, nil
}
