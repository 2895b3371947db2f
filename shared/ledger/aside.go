package ledger

import (
	"context"
	"time"

	"github.com/zeebo/xxh3"

	"sinter/shared/names"
)

// AsideFor is how long a file that could not be merged is left out of plans.
const AsideFor = 24 * time.Hour

// aside is the files that one chunk could not merge. Without it they would
// fill every later round. A colliding fingerprint only spares a file.
type aside struct {
	Sound        bool      `json:"sound,omitempty"`
	At           time.Time `json:"at"`
	Fingerprints []uint64  `json:"fingerprints"`
}

// SetAside records files that a chunk could not merge.
func (l Ledger) SetAside(ctx context.Context, table names.Table, id string, now time.Time, paths []string) error {
	return l.setAside(ctx, table, id, aside{At: now}, paths)
}

// SetAsideSound is SetAside for files that can be read, and are only not worth rewriting.
func (l Ledger) SetAsideSound(ctx context.Context, table names.Table, id string, now time.Time, paths []string) error {
	return l.setAside(ctx, table, id, aside{At: now, Sound: true}, paths)
}

func (l Ledger) setAside(ctx context.Context, table names.Table, id string, a aside, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	for _, path := range paths {
		a.Fingerprints = append(a.Fingerprints, xxh3.HashString(path))
	}
	return record[aside](l, "aside/"+string(table), id).until(a.At.Add(AsideFor)).Set(ctx, a)
}

// Examined is the name under which a file that lifecycle has read is set aside, for that run alone.
func Examined(path string) string { return "examined " + path }

// AsideSince returns a test for the files that were set aside since a time.
func (l Ledger) AsideSince(ctx context.Context, table names.Table, since time.Time) (func(path string) bool, error) {
	return l.findAside(ctx, table, func(a aside) bool { return !a.At.Before(since) })
}

// FaultySince is AsideSince without the sound files.
func (l Ledger) FaultySince(ctx context.Context, table names.Table, since time.Time) (func(path string) bool, error) {
	return l.findAside(ctx, table, func(a aside) bool { return !a.At.Before(since) && !a.Sound })
}

func (l Ledger) findAside(ctx context.Context, table names.Table, counts func(aside) bool) (func(path string) bool, error) {
	fingerprints := map[uint64]bool{}
	for a, err := range list[aside](ctx, l.Real(), "aside/"+string(table), false) {
		if err != nil {
			return nil, err
		}
		if !counts(a) {
			continue
		}
		for _, fingerprint := range a.Fingerprints {
			fingerprints[fingerprint] = true
		}
	}
	return func(path string) bool { return fingerprints[xxh3.HashString(path)] }, nil
}
