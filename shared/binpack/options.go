package binpack

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sinter/shared/bytesize"
	"sinter/shared/merge"
	"sinter/shared/policy"
)

// What one invocation of each worker size takes on, with time to spare.
const (
	standardChunkBytes = 1 << 30
	largeChunkBytes    = 4 << 30
	defaultMaxCommits  = 10
)

// Progress is how a round's chunks are committed.
type Progress int

const (
	// Together commits, in one snapshot, the chunks that succeed.
	Together Progress = iota
	// AllOrNothing commits only if every chunk succeeds.
	AllOrNothing
	// Partial commits as chunks finish, in up to MaxCommits snapshots.
	Partial
)

// Options shape one round of compaction.
type Options struct {
	merge.Sizing
	// A file smaller than MinFileSize or larger than Max is a candidate.
	MinFileSize   int64
	MinInputFiles int
	RewriteAll    bool
	ChunkBytes    int64
	Concurrency   int
	Progress      Progress
	MaxCommits    int
	// This many delete files, or this share of deleted rows, make a data file due.
	DeleteFiles int
	DeleteRatio float64
	// This many delete files, or equality-deleted rows, press on a partition.
	PartitionDeleteFiles  int
	PartitionEqualityRows int64
}

// setters are Spark's rewrite_data_files options, by their names.
var setters = map[string]func(o *Options, text string) error{
	"target-file-size-bytes":             func(o *Options, text string) error { return setSize(&o.Target, text, policy.MinTargetFileSize) },
	"min-file-size-bytes":                func(o *Options, text string) error { return setSize(&o.MinFileSize, text, 0) },
	"max-file-size-bytes":                func(o *Options, text string) error { return setSize(&o.Max, text, 1) },
	"max-file-group-size-bytes":          func(o *Options, text string) error { return setSize(&o.ChunkBytes, text, 1) },
	"min-input-files":                    func(o *Options, text string) error { return setCount(&o.MinInputFiles, text) },
	"max-concurrent-file-group-rewrites": func(o *Options, text string) error { return setCount(&o.Concurrency, text) },
	"partial-progress.max-commits":       func(o *Options, text string) error { return setCount(&o.MaxCommits, text) },
	"delete-file-threshold":              func(o *Options, text string) error { return setCount(&o.DeleteFiles, text) },
	"delete-ratio-threshold": func(o *Options, text string) (err error) {
		o.DeleteRatio, err = policy.ParseRatio(text)
		return err
	},
	"rewrite-all": func(o *Options, text string) (err error) {
		o.RewriteAll, err = policy.ParseSwitch(text)
		return err
	},
	"partial-progress.enabled": func(o *Options, text string) error {
		partial, err := policy.ParseSwitch(text)
		o.Progress = AllOrNothing
		if partial {
			o.Progress = Partial
		}
		return err
	},
}

// OptionNames lists the options that NewOptions takes.
func OptionNames() []string { return slices.Sorted(maps.Keys(setters)) }

// NewOptions takes defaults from policy, and overrides them with Spark's options.
func NewOptions(c policy.Compaction, overrides map[string]string) (Options, error) {
	o := Options{MinFileSize: -1, MinInputFiles: c.MinInputFiles, Concurrency: c.MaxConcurrency, MaxCommits: defaultMaxCommits}
	o.Target = c.TargetFileSize
	o.DeleteFiles = c.DeleteFiles
	o.DeleteRatio = c.DeleteRatio
	o.PartitionDeleteFiles, o.PartitionEqualityRows = c.PartitionDeleteFiles, c.PartitionEqualityRows
	if err := o.override(overrides); err != nil {
		return o, err
	}
	if o.MinFileSize < 0 {
		o.MinFileSize = o.Target * 3 / 4
	}
	o.Max = cmp.Or(o.Max, o.Target*9/5)
	if o.MinFileSize >= o.Target || o.Max <= o.Target {
		return o, fmt.Errorf("target-file-size-bytes (%d) must lie between min-file-size-bytes (%d) and max-file-size-bytes (%d)", o.Target, o.MinFileSize, o.Max)
	}
	workerBytes := int64(standardChunkBytes)
	if c.LargeWorker {
		workerBytes = largeChunkBytes
	}
	o.ChunkBytes = cmp.Or(o.ChunkBytes, max(workerBytes, 2*o.Target))
	return o, nil
}

// CheckOverrides reports an unknown option or an invalid value, before any table is loaded.
func CheckOverrides(overrides map[string]string) error { return new(Options).override(overrides) }

func (o *Options) override(overrides map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		set := setters[name]
		if set == nil {
			return fmt.Errorf("unknown option %q; the options are %s", name, strings.Join(OptionNames(), ", "))
		}
		if err := set(o, overrides[name]); err != nil {
			return fmt.Errorf("invalid value %q for the option %s: %w", overrides[name], name, err)
		}
	}
	return nil
}

func setSize(field *int64, text string, least int64) (err error) {
	*field, err = bytesize.Parse(text)
	if err == nil && *field < least {
		return fmt.Errorf("use at least %d bytes", least)
	}
	return err
}

func setCount(field *int, text string) (err error) {
	*field, err = policy.ParseCount(text, 1)
	return err
}
