package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"golang.org/x/sync/semaphore"

	"sinter/shared/limits"
	"sinter/shared/merge/column"
	"sinter/shared/objects"
	"sinter/shared/prefetch"
)

const (
	concurrentFetches = 64
	// mostAhead files let fetching go on while a batch of tiny ones is encoded.
	mostAhead = 512
	// A disk has little latency to hide, and every byte read ahead is memory to fault in.
	localAheadBytes = 12 << 20
	// footerBytes is the memory that a decoded footer takes for each column.
	footerBytes = 1 << 10
)

// InputError says why one input cannot be merged. Retrying will not help.
type InputError struct {
	Path string
	Err  error
	// Delete is the delete file at fault, if the input itself is not.
	Delete string
}

func (e *InputError) Error() string {
	switch {
	case errors.Is(e.Err, ErrCrashed):
		cause, _, _ := strings.Cut(e.Err.Error(), "\n") // the stack follows
		return fmt.Sprintf("%s was left as it is: while reading %s, %s; please report this", e.Path, cmp.Or(e.Delete, "it"), cause)
	case e.Delete != "" && e.Unsupported():
		return fmt.Sprintf("%s was left as it is, because of the delete file %s: %v", e.Path, e.Delete, e.Err)
	case e.Delete != "" && errors.Is(e.Err, objects.ErrNotFound):
		return fmt.Sprintf("delete file %s is missing; restore it", e.Delete)
	case e.Delete != "":
		return fmt.Sprintf("delete file %s is corrupt (%v); restore it", e.Delete, e.Err)
	case e.Unsupported():
		return fmt.Sprintf("%s was left as it is: %v", e.Path, e.Err)
	case errors.Is(e.Err, objects.ErrNotFound):
		return fmt.Sprintf("data file %s is missing; restore it, or remove it from the table", e.Path)
	}
	return fmt.Sprintf("data file %s is corrupt (%v); restore it, or remove it from the table", e.Path, e.Err)
}

func (e *InputError) Unwrap() error { return e.Err }

// Unsupported reports whether the file is sound, and only ambiguous, or beyond this version or its limits.
func (e *InputError) Unsupported() bool {
	return errors.Is(e.Err, column.ErrUnsupported) || errors.Is(e.Err, column.ErrAmbiguous) || errors.Is(e.Err, limits.ErrExceeded)
}

// blame attributes an error to an input, unless storage was at fault.
func blame(path string, err error) error {
	if _, transient := errors.AsType[storageError](err); err == nil || transient {
		return err
	}
	return &InputError{Path: path, Err: err}
}

// BlamePanic, when it is deferred, turns a panic into an *InputError of the file that was being read.
func BlamePanic(path string, err *error) {
	if cause := recover(); cause != nil {
		*err = &InputError{Path: path, Err: crash(cause)}
	}
}

// openFooter opens an input for its footer alone. What is wrong with the file is an *InputError.
func openFooter(ctx context.Context, store objects.Store, input Input) (_ *file, err error) {
	defer BlamePanic(input.Path, &err)
	f, err := openInput(ctx, store, input, false)
	return f, blame(input.Path, err)
}

// source is an opened input. Size and Rows are what its manifest entry says, and size and rows what it has.
type source struct {
	Input
	*file
	origins []origin
	err     error
	// held is its share of prefetchBytes.
	held int64
}

// open fetches the footer, or all of a file of up to wholeBytes, and finds the origin of each leaf of wanted.
func (s *source) open(ctx context.Context, store objects.Store, wholeBytes int64, table Table, wanted ...*schema) (err error) {
	defer recoverInto(&err)
	s.file, err = openInput(ctx, store, s.Input, s.Size <= wholeBytes)
	if err != nil {
		return err
	}
	if err := checkCount(s.Input, s.rows); err != nil {
		return err
	}
	if err := s.schema.assignIDs(table); err != nil {
		return err
	}
	for _, out := range wanted {
		origins, err := match(table, out, s.schema)
		s.origins = append(s.origins, origins...)
		if err != nil {
			return err
		}
	}
	return s.checkUnsigned(s.origins)
}

// checkCount refuses a wrong record count where engines rely on it. Any other is only a hint.
func checkCount(recorded Input, rows int64) error {
	switch {
	case rows == recorded.Rows:
	case recorded.Rows == 0:
		return fmt.Errorf("it holds %d rows and its manifest entry says 0, which makes some scans skip it, so %w; remove the entry or add the file again", rows, column.ErrAmbiguous)
	case rows > recorded.Rows && recorded.FirstRowID != nil:
		return fmt.Errorf("it holds %d rows and its manifest entry says %d, so its row ids run into those of other files, which is %w; add the file again", rows, recorded.Rows, column.ErrUnsupported)
	}
	return nil
}

// actual returns the input as it turned out to be.
func (s *source) actual() Input {
	input := s.Input
	input.Size, input.Rows = s.size, s.rows
	return input
}

func filesAhead(inputs []Input) int {
	var bytes int64
	for _, input := range inputs {
		if _, local := objects.LocalPath(input.Path); !local {
			return mostAhead
		}
		bytes += max(input.Size, 0)
	}
	return int(min(max(localAheadBytes*int64(len(inputs))/(bytes+1), 1), mostAhead))
}

// memoryOf is what an opened input takes.
func (m *merger) memoryOf(input Input) int64 {
	fetched := max(input.Size, 0)
	if fetched > residentBytes {
		fetched = tailBytes
	}
	return fetched + min(int64(len(m.settings.schema.leaves))*footerBytes, prefetchBytes/8)
}

// sources opens inputs concurrently, and yields them in order. The consumer
// returns each source's held bytes to budget.
func (m *merger) sources(ctx context.Context, inputs []Input, budget *semaphore.Weighted) iter.Seq[*source] {
	fetching := semaphore.NewWeighted(concurrentFetches)
	admitted := func(ctx context.Context) iter.Seq[*source] {
		return func(yield func(*source) bool) {
			for _, input := range inputs {
				s := &source{Input: input, held: m.memoryOf(input)}
				if budget.Acquire(ctx, s.held) != nil || fetching.Acquire(ctx, 1) != nil || !yield(s) {
					return
				}
			}
		}
	}
	return prefetch.Gated(ctx, admitted, filesAhead(inputs), func(s *source) *source {
		defer fetching.Release(1)
		s.err = blame(s.Path, s.open(ctx, m.Store, residentBytes, m.Table, m.settings.schema))
		return s
	})
}
