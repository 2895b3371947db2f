package manifests

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/objects"
	"sinter/shared/partition"
)

// ErrOddEntry marks an entry that can be read, and cannot be written again with the same meaning.
var ErrOddEntry = errors.New("a manifest cannot be rewritten")

func oddEntry(cause error) error { return lasting{fmt.Errorf("%w: %w", ErrOddEntry, cause)} }

// WithoutOddEntries returns the manifests that have no such entry.
func WithoutOddEntries(ctx context.Context, store objects.Store, specs partition.Specs, list []iceberg.ManifestFile) ([]iceberg.ManifestFile, error) {
	odd := map[iceberg.ManifestFile]bool{}
	err := new(Reader).Each(ctx, store, list, WithoutMetrics, func(m iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		_, unfit := specs.Of(entry.DataFile())
		unwritable := unfit != nil || entry.SequenceNum() < 0
		if Live(entry) && unwritable {
			odd[m] = true
		}
		return nil
	})
	return slices.DeleteFunc(slices.Clone(list), func(m iceberg.ManifestFile) bool { return odd[m] }), err
}
