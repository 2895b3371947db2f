package main

import (
	"fmt"
	"os"
	"slices"
	"time"
)

// The shape of the burst. The busy tables get four fifths of the events.
const (
	burstTables, busyTables = 1000, 20
	quietEvents, busyEvents = 2, 402
	burstEvents             = busyTables*busyEvents + (burstTables-busyTables)*quietEvents
)

// burstResult is what the child reports.
type burstResult struct {
	// Intake is the requests of the webhook for the burst, and Work all that followed from it.
	Intake, Work requestCounts
	// Posting is how long the events took to post, and Resting how long until no message was left.
	Posting, Resting time.Duration
	// Quiet and Busy have, for each table, the time from its first event to sinter's first commit.
	Quiet, Busy []time.Duration
	// BusyChunks counts the busy tables' chunks. Ahead has, for each quiet table, how many of them started while its own chunk waited.
	BusyChunks              int
	Ahead                   []int
	FilesBefore, FilesAfter int
}

func benchBurst(options) error {
	folder, err := os.MkdirTemp("", "sinter-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	var r burstResult
	if _, err := measure(&r, os.Args[0], "burst", folder); err != nil {
		return err
	}
	fmt.Printf("%d events for %d tables, posted in %.1f s; at rest after %.1f s; %d files became %d\n\n",
		burstEvents, burstTables, r.Posting.Seconds(), r.Resting.Seconds(), r.FilesBefore, r.FilesAfter)
	fmt.Println("| Seconds to the first commit | Median | p99 | Worst |\n|---|--:|--:|--:|")
	printWaits("All tables", slices.Concat(r.Quiet, r.Busy))
	printWaits("Quiet", r.Quiet)
	printWaits("Busy", r.Busy)
	fmt.Printf("\nOf the busy tables' %d chunks, %d started while the median quiet table's chunk waited, and at most %d.\n\n",
		r.BusyChunks, percentile(r.Ahead, 50), percentile(r.Ahead, 100))
	fmt.Println("| | Taking the events, per event | Maintenance, per event | Maintenance, per table |\n|---|--:|--:|--:|")
	for kind, name := range requestNames {
		intake, work := float64(r.Intake[kind]), float64(r.Work[kind])
		fmt.Printf("| %s | %.2f | %.2f | %.1f |\n", name, intake/burstEvents, work/burstEvents, work/burstTables)
	}
	return nil
}

func printWaits(name string, waits []time.Duration) {
	fmt.Printf("| %s | %.1f | %.1f | %.1f |\n", name, percentile(waits, 50).Seconds(), percentile(waits, 99).Seconds(), percentile(waits, 100).Seconds())
}

func percentile[T int | time.Duration](values []T, percent int) T {
	return slices.Sorted(slices.Values(values))[(len(values)*percent+99)/100-1]
}
