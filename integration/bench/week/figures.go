package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go"

	"sinter/shared/objects"
	"sinter/shared/usage"
)

const heading = "| Workload | Rule | Written | Read | Data files | Delete files | Most small files | Oldest equality delete | Failed commits | Cost |\n" +
	"|---|---|---|---|---|---|---|---|---|---|"

// figures are what one workload came to under one rule.
type figures struct {
	// committed, written and read are bytes of data and delete files: the writer's, and those of maintenance.
	committed, written, read int64
	statements, failures     int
	used                     usage.Usage

	dataFiles, deleteFiles []int
	mostSmall              int
	oldestEquality         time.Duration
}

// sample notes what a reader would meet now.
func (f *figures) sample(h *head, now time.Time) {
	var data int
	small := map[any]int{}
	for entry := range h.files(iceberg.EntryContentData) {
		data++
		if file := entry.DataFile(); file.FileSizeBytes() < targetBytes*3/4 {
			key := file.Partition()[dayField]
			small[key]++
			f.mostSmall = max(f.mostSmall, small[key])
		}
	}
	f.dataFiles = append(f.dataFiles, data)
	f.deleteFiles = append(f.deleteFiles, len(h.live)-data)
	first := int64(-1)
	for entry := range h.files(iceberg.EntryContentEqDeletes) {
		if first < 0 || entry.SequenceNum() < first {
			first = entry.SequenceNum()
		}
	}
	if first >= 0 {
		f.oldestEquality = max(f.oldestEquality, now.Sub(h.committed[first]))
	}
}

// time charges for a handler as for one core of Lambda. That of a chunk grows with the bytes, and so is scaled up.
func (f *figures) time(chunk bool, handle func() error) error {
	_, meter := usage.Start(context.Background())
	err := handle()
	seconds := meter.Read(usage.OneCore).GBSeconds
	if chunk {
		seconds *= scale
	}
	f.used.GBSeconds += seconds
	return err
}

func (f *figures) row(workload, rule string) string {
	spread := func(samples []int) string {
		slices.Sort(samples)
		return fmt.Sprintf("%d / %d", samples[len(samples)/2], samples[len(samples)-1])
	}
	oldest, cost := "-", "-"
	if f.oldestEquality > 0 {
		oldest = fmt.Sprintf("%.0f min", f.oldestEquality.Minutes())
	}
	if f.used.GBSeconds > 0 {
		cost = usage.Dollars(usage.ListPrices.Cost(f.used))
	}
	committed := float64(f.committed)
	return fmt.Sprintf("| %s | %s | %.1f | %.1f | %s | %s | %d | %s | %d of %d | %s |",
		workload, rule, float64(f.written)/committed, float64(f.read)/committed,
		spread(f.dataFiles), spread(f.deleteFiles), f.mostSmall, oldest, f.failures, f.statements, cost)
}

// meteredStore counts the requests of maintenance, and its bytes of data and delete files.
type meteredStore struct {
	objects.Store
	mu      sync.Mutex
	figures *figures
}

func (s *meteredStore) count(requests, total *int64, location string, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*requests++
	if strings.Contains(location, "/data/") {
		*total += int64(bytes)
	}
}

// Get implements objects.Store.
func (s *meteredStore) Get(ctx context.Context, location string) ([]byte, error) {
	data, err := s.Store.Get(ctx, location)
	s.count(&s.figures.used.Reads, &s.figures.read, location, len(data))
	return data, err
}

// ReadAt implements objects.Store.
func (s *meteredStore) ReadAt(ctx context.Context, location string, offset int64, into []byte) error {
	s.count(&s.figures.used.Reads, &s.figures.read, location, len(into))
	return s.Store.ReadAt(ctx, location, offset, into)
}

// Create implements objects.Store.
func (s *meteredStore) Create(ctx context.Context, location string) (objects.Writer, error) {
	w, err := s.Store.Create(ctx, location)
	return &meteredWriter{Writer: w, store: s, location: location}, err
}

type meteredWriter struct {
	objects.Writer
	store    *meteredStore
	location string
	bytes    int
}

func (w *meteredWriter) Write(data []byte) (int, error) {
	w.bytes += len(data)
	return w.Writer.Write(data)
}

func (w *meteredWriter) StoredChecksum() (uint64, bool) { return objects.StoredChecksum(w.Writer) }

func (w *meteredWriter) Finish() error {
	w.store.count(&w.store.figures.used.Writes, &w.store.figures.written, w.location, w.bytes)
	return w.Writer.Finish()
}
