package binpack

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sinter/shared/bytesize"
	"sinter/shared/policy"
)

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
	if err != nil {
		return err
	}
	if *field < least {
		return fmt.Errorf("use at least %d bytes", least)
	}
	return nil
}

func setCount(field *int, text string) (err error) {
	*field, err = policy.ParseCount(text, 1)
	return err
}
