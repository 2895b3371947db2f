package conversion

import (
	"context"
	"fmt"

	"github.com/apache/iceberg-go/table"
	"github.com/dustin/go-humanize/english"

	"sinter/shared/binpack"
	"sinter/shared/bytesize"
	"sinter/shared/due"
	"sinter/shared/flow/tasks/internal/rewriting"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/planner"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/work"
)

func plan(ctx context.Context, in task.Input) (task.Plan, error) {
	tag, err := tagToMove(in)
	if err != nil {
		return task.Plan{}, err
	}
	if in.ByPolicy() && !in.Habits.EqualityDeletes && tag == "" {
		return task.Idle(nothingToConvert{}), nil
	}
	settings, err := in.Policy.Compaction()
	if err != nil {
		return task.Plan{}, err
	}
	options, err := binpack.NewOptions(settings, nil)
	if err != nil {
		return task.Plan{}, err
	}
	setAside, err := rewriting.Unreadable(ctx, in)
	if err != nil {
		return task.Plan{}, err
	}
	request := planner.Request{Convert: true, Options: options, Branch: in.Order.Branch, SetAside: setAside}
	if first := in.Order.Since; first != nil && in.Table.Metadata.SnapshotByID(*first) != nil {
		request.ConvertThrough = in.Table.Metadata.SnapshotByID(*first).SequenceNumber
	}
	round, err := planner.Plan(ctx, in.Table, request)
	if err != nil {
		return task.Plan{}, err
	}

	p := task.Plan{Details: task.Details{Round: round}}
	switch {
	case len(round.Chunks) > 0:
		p.Reason = deletesToConvert{round}
		p.Job = rewriting.NewJob(round, settings, options)
		p.Job.Patient = true // a delete goes only with the last file that it reaches
	case tag != "" && round.Unconverted == 0 && round.Unsupported == "":
		p.Reason = task.Text(fmt.Sprintf("nothing, and only moving the tag %q", tag))
		p.Round.Chunks = []work.Plan{{Base: round.Base}}
		p.Job = &job.Job{Base: round.Base.SnapshotID, Workers: queue.Commit, Concurrency: 1, Chunks: []job.Chunk{{Step: job.Step{State: job.Ready}}}}
	default:
		p.Reason = nothingToConvert{round}
	}
	if p.Job != nil && round.Unconverted == 0 {
		p.Job.Tag = tag
	}
	if in.ByPolicy() {
		p.Remember = func(record *due.Task) { record.Settled = &due.Settled{Scanned: in.Now} }
	}
	return p, nil
}

// tagToMove returns the tag that policy names, unless it is on the head already.
func tagToMove(in task.Input) (string, error) {
	settings, err := in.Policy.Conversion()
	head := in.Table.Metadata.CurrentSnapshot()
	if err != nil || settings.Tag == "" || head == nil || !in.OnMain() {
		return "", err
	}
	ref, exists := health.Ref(in.Table.Metadata, settings.Tag)
	switch {
	case in.Table.OnNessie():
		return "", fmt.Errorf("a table in Nessie has no tags of its own; unset the tag (%s)", in.Policy.Describe(policy.ConvertTag))
	case exists && ref.SnapshotRefType != table.TagRef:
		return "", fmt.Errorf("%q is a branch, which sinter does not move; choose another name (%s)", settings.Tag, in.Policy.Describe(policy.ConvertTag))
	case exists && ref.SnapshotID == head.SnapshotID:
		return "", nil
	}
	return settings.Tag, nil
}

type deletesToConvert struct{ round planner.Round }

func (d deletesToConvert) String() string {
	read := d.round.Total()
	return fmt.Sprintf("%s, by reading the keys of %s (%s in all)%s", english.Plural(d.round.Converted, "equality-delete file", ""),
		english.Plural(read.Count, "data file", ""), bytesize.Format(read.Bytes), unconverted(d.round))
}

type nothingToConvert struct{ round planner.Round }

func (n nothingToConvert) String() string {
	switch {
	case n.round.Unsupported != "":
		return n.round.Unsupported
	case n.round.Unconverted > 0:
		return "nothing can be converted" + unconverted(n.round)
	}
	return "there are no equality deletes"
}

func unconverted(round planner.Round) string {
	if round.Unconverted == 0 {
		return ""
	}
	return fmt.Sprintf("; left %s that may reach a skipped file, or more files than one round takes%s",
		english.Plural(round.Unconverted, "equality-delete file", ""), rewriting.Skipped(round.Skipped))
}
