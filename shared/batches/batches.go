// Package batches turns candidates for deletion into the batches that purge takes.
package batches

import (
	"context"
	"fmt"
	"iter"

	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/work"
)

const uploadsPerBatch = 10

// Series is the batches that one attempt wrote.
type Series struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// All is the batches of a job.
type All []Series

// Len counts the batches.
func (a All) Len() (n int) {
	for _, s := range a {
		n += s.Count
	}
	return n
}

// Read returns batch n, counting from 0.
func (a All) Read(ctx context.Context, folder work.Shelf, n int) ([]job.Dead, error) {
	for _, s := range a {
		if n < s.Count {
			return s.document(folder, n).Read(ctx)
		}
		n -= s.Count
	}
	return nil, fmt.Errorf("a batch is %d past the last", n+1)
}

// Files yields the files of every batch.
func (a All) Files(ctx context.Context, folder work.Shelf) iter.Seq2[job.Dead, error] {
	return func(yield func(job.Dead, error) bool) {
		for n := range a.Len() {
			files, err := a.Read(ctx, folder, n)
			if err != nil {
				yield(job.Dead{}, err)
				return
			}
			for _, file := range files {
				if !yield(file, nil) {
					return
				}
			}
		}
	}
}

func (s Series) document(folder work.Shelf, n int) work.Document[[]job.Dead] {
	return work.Open[[]job.Dead](folder, fmt.Sprintf("%s-%d", s.Name, n))
}

// Writer packs files into batches that one request can delete.
type Writer struct {
	folder work.Shelf
	series Series
	// open has the unfinished batch of each kind.
	open  map[string][]job.Dead
	tally job.Tally
}

// NewWriter starts a series.
func NewWriter(folder work.Shelf) *Writer {
	return &Writer{folder: folder, series: Series{Name: work.NewName("batch")}, open: map[string][]job.Dead{}}
}

// Add puts files in batches.
func (w *Writer) Add(ctx context.Context, files ...job.Dead) error {
	for _, file := range files {
		kind, size := kindOf(file)
		w.open[kind] = append(w.open[kind], file)
		if len(w.open[kind]) == size {
			if err := w.store(ctx, kind); err != nil {
				return err
			}
		}
	}
	return nil
}

// kindOf keeps buckets apart, and uploads too, in small batches because each takes a request.
func kindOf(file job.Dead) (kind string, size int) {
	if file.Upload != "" {
		return "/uploads", uploadsPerBatch // no bucket has this name
	}
	bucket, _, _ := objects.SplitS3(file.Location)
	return bucket, objects.MaxPage
}

func (w *Writer) store(ctx context.Context, kind string) error {
	files := w.open[kind]
	delete(w.open, kind)
	batch := w.series.document(w.folder, w.series.Count)
	w.series.Count++
	w.tally = w.tally.With(files...)
	if err := batch.Write(ctx, files); err != nil {
		return fmt.Errorf("store a batch of files to delete: %w", err)
	}
	return nil
}

// Finish stores the open batches, adds the series to all, and returns what it holds.
func (w *Writer) Finish(ctx context.Context, all *All) (job.Tally, error) {
	for kind := range w.open {
		if err := w.store(ctx, kind); err != nil {
			return nil, err
		}
	}
	if w.series.Count > 0 {
		*all = append(*all, w.series)
	}
	return w.tally, nil
}
