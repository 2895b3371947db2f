package policy

import (
	"math"
	"strconv"
	"time"
)

// Compaction is the part of a policy that shapes compaction, as typed values.
type Compaction struct {
	MinInputFiles  int
	TargetFileSize int64
	Strategy       string
	// SortOrder is empty if none is set.
	SortOrder      string
	LargeWorker    bool
	MaxConcurrency int
	MinInterval    time.Duration
	Window         Window
	Zone           *time.Location
	// MaxBytesPerDay is 0 when there is no cap.
	MaxBytesPerDay int64
	DryRun         bool

	DeleteFiles, PartitionDeleteFiles int
	DeleteRatio                       float64
	PartitionEqualityRows             int64
	MaxDeleteAge                      time.Duration
}

// Compaction returns the typed values, or an error that names an invalid one.
func (p Policy) Compaction() (Compaction, error) {
	err := p.Check(MinInputFiles, TargetFileSize, Strategy, WorkerSize, MaxConcurrency,
		CompactInterval, CompactWindow, TimeZone, MaxGBPerDay, DryRun,
		DeleteFileThreshold, DeleteRatioThreshold, PartitionDeleteFiles, PartitionEqualityDeletes, MaxDeleteAge)
	if err != nil {
		return Compaction{}, err
	}
	text := func(key Key) string { return p.Settings[key].Value }
	c := Compaction{
		MinInputFiles:  int(number(text(MinInputFiles))),
		Strategy:       text(Strategy),
		LargeWorker:    text(WorkerSize) == "large",
		MaxConcurrency: int(number(text(MaxConcurrency))),
		MinInterval:    time.Duration(number(text(CompactInterval))) * time.Minute,
		MaxBytesPerDay: int64(math.Ceil(number(text(MaxGBPerDay)) * (1 << 30))),
		DryRun:         p.Enabled(DryRun),

		DeleteFiles:           int(number(text(DeleteFileThreshold))),
		DeleteRatio:           number(text(DeleteRatioThreshold)),
		PartitionDeleteFiles:  int(number(text(PartitionDeleteFiles))),
		PartitionEqualityRows: int64(number(text(PartitionEqualityDeletes))),
		MaxDeleteAge:          p.duration(MaxDeleteAge, time.Hour),
	}
	c.TargetFileSize, err = strconv.ParseInt(text(TargetFileSize), 10, 64)
	if err != nil {
		return c, err
	}
	if order := text(SortOrder); order != none {
		c.SortOrder = order
	}
	c.Window, err = ParseWindow(text(CompactWindow))
	if err != nil {
		return c, err
	}
	c.Zone, err = p.Zone()
	return c, err
}

// Zone returns the time zone.
func (p Policy) Zone() (*time.Location, error) {
	if err := p.Check(TimeZone); err != nil {
		return nil, err
	}
	return time.LoadLocation(p.Settings[TimeZone].Value)
}
