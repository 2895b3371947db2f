package control

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sinter/infra/sinter/errcode"
	"sinter/shared/age"
	"sinter/shared/flow/tasks"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/job"
	"sinter/shared/policy"
)

const (
	maxConcurrentDeletes = 64
	// maxSnapshotIDs keeps the table's record small.
	maxSnapshotIDs = 1000
)

// TaskRequest is a one-off task. Its settings are named like the flags of the task's command, and each task has only some.
type TaskRequest struct {
	Table string `json:"table"`
	Task  string `json:"task" doc:"The name of the task's command, such as compact."`

	Grace                *string          `json:"grace,omitempty" doc:"How long dead files stay, such as 1h. The default is the policy's grace period, so that an expiry can be undone."`
	OlderThan            *string          `json:"older_than,omitempty" doc:"An age, or a timestamp in the table's time zone."`
	RetainLast           *int             `json:"retain_last,omitempty"`
	MaxConcurrentDeletes *int             `json:"max_concurrent_deletes,omitempty"`
	Inventory            *string          `json:"inventory,omitempty"`
	Location             *string          `json:"location,omitempty"`
	SnapshotIDs          []string         `json:"snapshot_ids,omitempty" doc:"Ids as strings. Old snapshots go too only with older_than or retain_last."`
	CleanExpiredMetadata bool             `json:"clean_expired_metadata,omitempty"`
	SpecID               *int             `json:"spec_id,omitempty"`
	SortBy               []string         `json:"sort_by,omitempty"`
	Strategy             *string          `json:"strategy,omitempty"`
	SortOrder            *string          `json:"sort_order,omitempty"`
	Branch               *string          `json:"branch,omitempty"`
	Where                *string          `json:"where,omitempty"`
	Options              map[string]Value `json:"options,omitempty"`
	Columns              []string         `json:"columns,omitempty"`
	SnapshotID           *Value           `json:"snapshot_id,omitempty" doc:"Best as a string, because many clients round a number of 19 digits."`
}

// given says which flags the request has. Every command sends a grace, so that is not among them.
func (q TaskRequest) given() map[task.FlagName]bool {
	return map[task.FlagName]bool{
		task.OlderThan:         q.OlderThan != nil,
		task.RetainLast:        q.RetainLast != nil,
		task.ConcurrentDeletes: q.MaxConcurrentDeletes != nil,
		task.Inventory:         q.Inventory != nil,
		task.Location:          q.Location != nil,
		task.SnapshotIDs:       q.SnapshotIDs != nil,
		task.CleanMetadata:     q.CleanExpiredMetadata,
		task.SpecID:            q.SpecID != nil,
		task.SortBy:            q.SortBy != nil,
		task.Strategy:          q.Strategy != nil,
		task.SortOrder:         q.SortOrder != nil,
		task.Branch:            q.Branch != nil,
		task.Where:             q.Where != nil,
		task.Columns:           len(q.Columns) > 0,
		task.SnapshotID:        q.SnapshotID != nil,
		task.Option:            len(q.Options) > 0,
	}
}

func orZero[T any](value *T) T { return *cmp.Or(value, new(T)) }

// Parse reads all but OlderThan, which needs the table's time zone.
func (q TaskRequest) Parse() (task.Task, job.Order, error) {
	t, err := tasks.Find(job.Kind(strings.ToLower(strings.TrimSpace(q.Task))))
	if err != nil {
		return t, job.Order{}, errcode.Usage.Mark(err)
	}
	given := q.given()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		offered := slices.ContainsFunc(t.Command.Flags, func(f task.Flag) bool { return f.Name == name })
		if given[name] && !offered {
			return t, job.Order{}, usagef("%s has no --%s", t.Kind, name)
		}
	}
	order, err := q.order(t.Command)
	return t, order, errcode.Usage.Mark(err)
}

func (q TaskRequest) order(command task.Command) (job.Order, error) {
	order := job.Order{
		Lanes:      min(orZero(q.MaxConcurrentDeletes), maxConcurrentDeletes),
		RetainLast: orZero(q.RetainLast),
		Inventory:  policy.Unquote(orZero(q.Inventory)),
		Strategy:   strings.ReplaceAll(strings.ToLower(policy.Unquote(orZero(q.Strategy))), "-", ""),
		SortOrder:  strings.Trim(orZero(q.SortOrder), " '"),
		Branch:     strings.Trim(policy.Unquote(orZero(q.Branch)), "`"),
		Where:      orZero(q.Where),

		Location:      policy.Unquote(orZero(q.Location)),
		CleanMetadata: q.CleanExpiredMetadata,
		SpecID:        q.SpecID,
	}
	var err error
	order.SortBy, err = itemsOf(q.SortBy)
	if err != nil {
		return order, fmt.Errorf("--sort-by: %w", err)
	}
	order.SnapshotIDs, err = parseSnapshotIDs(q.SnapshotIDs)
	switch {
	case err != nil:
		return order, fmt.Errorf("--snapshot-ids: %w", err)
	case q.SnapshotIDs != nil && len(order.SnapshotIDs) == 0: // or a script's empty list would expire by age
		return order, errors.New("--snapshot-ids is empty; give ids, or leave the flag out to expire by age")
	case len(order.SnapshotIDs) > maxSnapshotIDs:
		return order, fmt.Errorf("--snapshot-ids takes at most %d ids at a time", maxSnapshotIDs)
	case q.Location != nil && order.Location == "":
		return order, errors.New("--location is empty; give a folder, or leave the flag out for all of the table's")
	case q.SortBy != nil && len(order.SortBy) == 0:
		return order, errors.New("--sort-by is empty; name partition fields")
	case q.RetainLast != nil && order.RetainLast < 1:
		return order, errors.New("--retain-last must be at least 1")
	case q.MaxConcurrentDeletes != nil && order.Lanes < 1:
		return order, errors.New("--max-concurrent-deletes must be at least 1")
	case q.OlderThan != nil && *q.OlderThan == "":
		return order, errors.New("--older-than is empty; give an age such as 3d, or a timestamp")
	case q.Branch != nil && order.Branch == "":
		return order, errors.New("--branch is empty; name a branch, or leave the flag out for main")
	case !slices.Contains([]string{"", "binpack", "sort", "zorder"}, order.Strategy):
		return order, fmt.Errorf("unknown --strategy %q; use binpack, sort or zorder", order.Strategy)
	case order.SortOrder != "" && order.Strategy == "binpack":
		return order, errors.New("--sort-order needs --strategy sort or zorder")
	}
	if err := q.addStatistics(&order); err != nil {
		return order, err
	}
	if q.Grace != nil {
		grace, err := age.Parse(*q.Grace)
		if err != nil {
			return order, fmt.Errorf("--grace: %w", err)
		}
		order.Grace = &grace
	}
	if len(q.Options) == 0 {
		return order, nil
	}
	order.Options = map[string]string{}
	for name, value := range q.Options {
		order.Options[strings.ReplaceAll(strings.ToLower(name), "_", "-")] = policy.Unquote(string(value))
	}
	return order, command.CheckOptions(order.Options)
}
