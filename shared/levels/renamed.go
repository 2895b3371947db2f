package levels

import (
	"context"
	"errors"
	"maps"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/policy"
)

// Follow notes what a table is called. If it was renamed, its stored policy and its pause follow it,
// or it would fall back on a shorter retention. It reports whether it was.
func Follow(ctx context.Context, l ledger.Ledger, c catalog.Catalog, t *catalog.Table, now time.Time) (renamed bool, _ error) {
	known := l.NameOf(t.Metadata.TableUUID().String())
	former, err := known.Get(ctx)
	if err != nil || former == t.Name {
		return false, err
	}
	if former != "" {
		switch other, err := c.Load(ctx, former); {
		case err == nil && other.Metadata.TableUUID() == t.Metadata.TableUUID():
			return false, nil // it is registered twice
		case err != nil && !errors.Is(err, catalog.ErrNotFound):
			return false, err
		}
		if err := carry(ctx, l, former, t.Name, now); err != nil {
			return false, err
		}
	}
	return former != "", known.Set(ctx, t.Name)
}

// carry leaves the former name its keys, which another table may have come to rely on.
func carry(ctx context.Context, l ledger.Ledger, from, to names.Table, now time.Time) error {
	pauses, err := l.Pauses().Get(ctx)
	if err == nil && !pauses[string(from)].IsZero() {
		_, err = l.SetPaused(ctx, string(to), true, now)
	}
	keys, keysErr := l.StoredPolicy(ctx, policy.FromTable, string(from))
	own, ownErr := l.StoredPolicy(ctx, policy.FromTable, string(to))
	err = errors.Join(err, keysErr, ownErr)
	if err != nil || len(keys) == 0 {
		return err
	}
	maps.Copy(keys, own)
	return l.ChangePolicy(ctx, policy.FromTable, string(to), keys, nil, now)
}
