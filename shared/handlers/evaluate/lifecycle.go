package evaluate

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"sinter/shared/binpack"
	"sinter/shared/bytesize"
	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/lifecycle"
	"sinter/shared/planner"
	"sinter/shared/policy"
	"sinter/shared/rewrite"
)

func (e *evaluation) lifecycle(ctx context.Context, t *catalog.Table, facts due.Facts) error {
	settings, decision := due.Lifecycle(facts, e.DryRun)
	e.Decision = decision
	if decision.Verdict != ledger.Run {
		return nil
	}
	// All rounds of a run share one cutoff.
	now, planned := e.now, due.LifecycleOptions(facts.Policy)
	if last := e.task.Settled; e.commanded() {
		now = e.Began
	} else if last != nil && last.More && last.Options == planned && now.Sub(last.Scanned) < ledger.AsideFor {
		now = last.Scanned
	}
	rule, err := lifecycle.NewRule(settings, t.Metadata.CurrentSchema(), now)
	if err != nil {
		return err
	}
	compaction, err := facts.Policy.Compaction()
	if err != nil {
		return err
	}
	options, err := binpack.NewOptions(compaction, nil)
	if err != nil {
		return err
	}
	isAside, err := e.Ledger.AsideSince(ctx, e.Table, now)
	if err != nil {
		return err
	}
	request := planner.Request{Options: options, Expire: &rule, Examined: func(path string) bool { return isAside(ledger.Examined(path)) }}
	request.SetAside, err = e.setAside(ctx, nil)
	if err != nil {
		return err
	}
	e.Round, err = planner.Plan(ctx, t, request)
	if err != nil {
		return err
	}
	e.Cutoff = rule.Cutoff
	if e.Round.Misfit != "" {
		if err := e.checkFormat(ctx, t, settings); err != nil {
			return err
		}
	}
	rows := fmt.Sprintf("rows whose %s is before %s", settings.Field, rule.Cutoff.Format(time.DateTime+" MST"))
	switch {
	case e.Round.Unsupported != "":
		e.idle(e.Round.Unsupported)
	case len(e.Round.Chunks) == 0:
		e.idle("there are no " + rows + describeSkipped(e.Round))
	case e.rehearses(facts.Policy):
		e.Decision = ledger.Decision{Verdict: ledger.DryRun, Reason: "would remove " + rows + describeExpiry(e.Round) + dryRunSource(facts.Policy)}
		if e.attended() {
			return e.preview(ctx, t)
		}
	default:
		e.beginRound(compaction, options, "removing "+rows+describeExpiry(e.Round))
		e.Job.Rule = planned
	}
	e.task.Settled = &ledger.Settled{Scanned: now, Options: planned, More: e.Round.More && e.Job.ID != ""}
	return nil
}

// checkFormat reads the column, because stray values at both ends of every file look like a wrong format too.
func (e *evaluation) checkFormat(ctx context.Context, t *catalog.Table, settings policy.Lifecycle) error {
	const sample = 5
	for _, plan := range e.Round.Chunks[:min(len(e.Round.Chunks), sample)] {
		plan.Inputs = plan.Inputs[:min(len(plan.Inputs), sample)]
		found, err := rewrite.Runner{Store: t.Store}.Preview(ctx, plan)
		if err != nil || found.Expired+found.Current > 0 {
			return err
		}
	}
	return fmt.Errorf("column %s holds values such as %.40q, and none was found in the format %s; correct %s", settings.Field, e.Round.Misfit, settings.Format, policy.LifecycleFormat)
}

func (e *evaluation) preview(ctx context.Context, t *catalog.Table) error {
	for _, plan := range e.Round.Chunks {
		aged, err := rewrite.Runner{Store: t.Store}.Preview(ctx, plan)
		e.Preview = append(e.Preview, aged)
		if err != nil {
			return err
		}
	}
	return nil
}

func describeExpiry(round planner.Round) string {
	var whole, mixed job.Files
	for _, chunk := range round.Chunks {
		if chunk.Unread {
			whole = whole.Plus(chunk.Before())
		} else {
			mixed = mixed.Plus(chunk.Before())
		}
	}
	text := fmt.Sprintf(": %s whole (%s rows, %s), and any in %d more (%s)", english.Plural(whole.Count, "file", ""), humanize.Comma(whole.Rows),
		bytesize.Format(whole.Bytes), mixed.Count, bytesize.Format(mixed.Bytes))
	if round.More {
		text += ", with further rounds to follow"
	}
	return text + describeSkipped(round)
}
