package ledger

import (
	"context"
	"maps"
	"time"

	"sinter/shared/policy"
)

// StoredPolicy returns the stored keys of the catalog (whose name is empty), a database or a table.
func (l Ledger) StoredPolicy(ctx context.Context, level policy.Source, name string) (map[string]string, error) {
	return l.policy(level, name).Get(ctx)
}

// ChangePolicy sets and removes stored keys.
func (l Ledger) ChangePolicy(ctx context.Context, level policy.Source, name string, set map[string]string, remove []string, now time.Time) error {
	_, err := l.policy(level, name).Update(ctx, func(stored *map[string]string) error {
		if *stored == nil {
			*stored = map[string]string{}
		}
		maps.Copy(*stored, set)
		for _, key := range remove {
			delete(*stored, key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.PolicyChanged().Set(ctx, now)
}

// PolicyChanged is when any stored policy last changed. The sweep then looks at every table again.
func (l Ledger) PolicyChanged() Record[time.Time] {
	return record[time.Time](l, "catalog", "policy-changed")
}

func (l Ledger) policy(level policy.Source, name string) Record[map[string]string] {
	return record[map[string]string](l.Real(), "policy", string(level)+"/"+name)
}
