package merge

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"sinter/shared/merge/column"
	"sinter/shared/objects"
)

const shuffleBlock = 4 << 20

// Shuffle describes the record of a sort. For each row in its new order, that has the number which the row had
// among those that went in, as the difference from the last. It takes one to four bytes a row.
type Shuffle struct {
	// Numbers lead from the inputs' rows to their numbers, as if those were positions in one output.
	Numbers  Moves  `json:"numbers"`
	Location string `json:"location"`
	Size     int64  `json:"size"`
	Sum      uint64 `json:"sum,string"`
}

// shuffleWriter streams that record.
type shuffleWriter struct {
	Shuffle
	to      objects.Writer
	sum     xxh3.Hasher
	pending []byte
	last    int64
}

// add takes a column of numberType.
func (w *shuffleWriter) add(numbers column.Vector) error {
	for row := range numbers.Entries {
		number := int64(binary.LittleEndian.Uint64(numbers.Values.At(numberType.Width, row)))
		w.pending = binary.AppendVarint(w.pending, number-w.last)
		w.last = number
	}
	if len(w.pending) < shuffleBlock {
		return nil
	}
	return w.flush()
}

func (w *shuffleWriter) flush() error {
	w.Size += int64(len(w.pending))
	_, err := io.MultiWriter(&w.sum, w.to).Write(w.pending)
	w.pending = w.pending[:0]
	return err
}

func (w *shuffleWriter) finish() (*Shuffle, error) {
	if err := w.flush(); err != nil {
		return nil, err
	}
	w.Sum = w.sum.Sum64()
	return &w.Shuffle, w.to.Finish()
}

// Locate returns where in the outputs the rows with these numbers are.
func (s Shuffle) Locate(ctx context.Context, store objects.Store, numbers *roaring64.Bitmap, outputs []Output) (Positions, error) {
	var sum xxh3.Hasher
	stored := io.NewSectionReader(storedFile{ctx, store, s.Location}, 0, s.Size)
	in := bufio.NewReaderSize(io.TeeReader(stored, &sum), shuffleBlock)
	found := Positions{}
	var number int64
	for _, output := range outputs {
		for position := range output.Rows {
			step, err := binary.ReadVarint(in)
			if err != nil {
				return nil, fmt.Errorf("read the work file %s: %w", s.Location, err)
			}
			number += step
			if numbers.Contains(uint64(number)) {
				found.Of(output.Path).Add(uint64(position))
			}
		}
	}
	if _, err := in.ReadByte(); !errors.Is(err, io.EOF) || sum.Sum64() != s.Sum {
		return nil, fmt.Errorf("the work file %s differs from what was written", s.Location)
	}
	return found, nil
}

type storedFile struct {
	ctx      context.Context
	store    objects.Store
	location string
}

// ReadAt implements io.ReaderAt.
func (f storedFile) ReadAt(into []byte, offset int64) (int, error) {
	if err := f.store.ReadAt(f.ctx, f.location, offset, into); err != nil {
		return 0, err
	}
	return len(into), nil
}
