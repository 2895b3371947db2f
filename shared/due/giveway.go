package due

import (
	"slices"
	"time"

	"sinter/shared/job"
	"sinter/shared/policy"
)

const (

	// Statements are a habit from leastStatements on, if they come at least every longestGap. It ends after lapse gaps without one.
	leastStatements = 3
	longestGap      = time.Hour
	lapse           = 4
	// Under backToBack, a statement is taken to start as soon as the last has committed.
	backToBack = 5 * time.Minute
	// statementsPerRisk is how many go by between two rounds that may each fail one.
	statementsPerRisk = 60
	// recentStatements show the usual gap, and the partitions that are being worked on.
	recentStatements = 10
	// leastPostponement keeps a commit that waits from loading the table all the time.
	leastPostponement = 20 * time.Second
)

// MayMoveMain rules on a commit to main while work waits for its audit. A person is stopped only where that is certain.
func MayMoveMain(f Facts) Ruling {
	if len(f.Habits.Unpublished) == 0 {
		return Ruling{}
	}
	longest, err := f.Policy.PublishWait()
	if err != nil {
		return f.invalid(err)
	}
	var ruling Ruling
	for _, work := range f.Habits.Unpublished {
		until := work.Began.Add(longest)
		overruled := f.Mode == Manual && !work.Audited
		if longest > 0 && !overruled && until.After(f.Now) && until.After(ruling.Next) {
			ruling = Ruling{Code: AwaitsPublishing, Verdict: Wait, Work: work, Next: until}
		}
	}
	if !ruling.Allows() && f.Mode == Manual {
		ruling.Verdict = Blocked
	}
	return ruling
}

// Hold is how a round of compaction gives way to row-level statements.
type Hold struct {
	// Statements are the snapshots whose partitions are to be left, until Until or until the next statement.
	Statements []int64
	Until      time.Time
	// Risks is set if nothing is left although statements keep coming.
	Risks bool
}

// GiveWay decides whether a round may take the files that row-level statements are working on.
func GiveWay(f Facts) Hold {
	r, active := f.rhythm()
	if !active {
		return Hold{}
	}
	paysAt := later(f.Task.Risked, r.began(f.Habits.Since)).Add(statementsPerRisk * r.gap)
	noSafeMoment := r.gap < backToBack || r.delayedAfter(f.Task.Risked)
	badMoment := f.Mode == Automatic && r.mayBeRunning(f.Now) // a pass cannot wait for a better one
	if (!noSafeMoment && !badMoment) || !f.Now.Before(paysAt) {
		return Hold{Risks: true}
	}
	hold := Hold{Until: earlier(r.ends(), paysAt)}
	for _, s := range r.recent() {
		hold.Statements = append(hold.Statements, s.Snapshot)
	}
	return hold
}

// awaitStatement postpones a commit that has missed the moment after a statement, for up to two gaps.
func awaitStatement(f Facts, j job.Job) Ruling {
	r, active := f.rhythm()
	tookTheirFiles := !f.Task.Risked.Before(j.Started)
	if !active || !tookTheirFiles || j.Attended || !r.mayBeRunning(f.Now) || f.Now.Sub(j.Started) > 2*r.gap {
		return Ruling{}
	}
	return Ruling{Code: AwaitsStatement, Verdict: Wait, Next: later(r.last().Add(r.gap), f.Now.Add(leastPostponement))}
}

// rhythm is row-level statements that come regularly.
type rhythm struct {
	statements []Statement
	gap        time.Duration
}

func (f Facts) rhythm() (r rhythm, active bool) {
	r.statements = f.Habits.Statements
	if f.Mode == Manual || !f.Policy.Enabled(policy.GiveWay) || len(r.statements) < leastStatements {
		return r, false
	}
	gaps := gapsOf(r.recent())
	slices.Sort(gaps)
	r.gap = gaps[len(gaps)/2]
	return r, r.gap <= longestGap && f.Now.Before(r.ends())
}

func gapsOf(statements []Statement) (gaps []time.Duration) {
	for i := 1; i < len(statements); i++ {
		gaps = append(gaps, statements[i].At.Sub(statements[i-1].At))
	}
	return gaps
}

func (r rhythm) recent() []Statement {
	return r.statements[max(len(r.statements)-recentStatements, 0):]
}

func (r rhythm) last() time.Time { return r.statements[len(r.statements)-1].At }

func (r rhythm) ends() time.Time { return r.last().Add(lapse * r.gap) }

// mayBeRunning reports whether the first quarter of a gap is over, in which the next statement is least likely to have begun.
func (r rhythm) mayBeRunning(now time.Time) bool {
	return r.gap >= backToBack && now.Sub(r.last()) > r.gap/4
}

// began returns the first statement after the last pause, or zero if history, known from since on, shows no pause.
func (r rhythm) began(since time.Time) time.Time {
	for i, s := range slices.Backward(r.statements) {
		previous := since
		if i > 0 {
			previous = r.statements[i-1].At
		}
		if s.At.Sub(previous) > lapse*r.gap {
			return s.At
		}
	}
	return time.Time{}
}

// delayedAfter reports whether one of the next statements after a round came late, as one does that has failed and run again.
func (r rhythm) delayedAfter(round time.Time) bool {
	next := slices.IndexFunc(r.statements, func(s Statement) bool { return s.At.After(round) })
	if next < 1 {
		return false
	}
	gaps := gapsOf(r.statements[next-1 : min(next+2, len(r.statements))])
	return slices.Max(gaps) > r.gap*5/4
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
