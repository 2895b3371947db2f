package job

import "time"

// Claim takes a step for one attempt. It fails for a duplicate message.
func (s *Step) Claim(owner string, now time.Time) bool {
	if s.State != Queued {
		return false
	}
	s.State = Claimed
	s.Owner = owner
	s.Until = now.Add(Lease)
	s.Attempts++
	return true
}

// HeldBy reports whether this attempt still has the step.
func (s *Step) HeldBy(owner string) bool { return s.State == Claimed && s.Owner == owner }

// Fail ends an attempt. The step is tried again unless that was its last.
func (s *Step) Fail(cause string) {
	s.State = Waiting
	s.Note = Shorten(cause)
	if s.Attempts >= maxAttempts {
		s.State = Broken
	}
}

// Refuse ends a step for a cause that another attempt would meet again.
func (s *Step) Refuse(cause string) {
	s.State = Broken
	s.Note = shorten(cause, 1000)
}

// Continue ends an attempt that made progress and has more to do.
func (s *Step) Continue() {
	s.State = Waiting
	s.Attempts = 0
	s.Note = ""
}

// Release ends an attempt that was interrupted through no fault of the step's.
func (s *Step) Release() {
	s.State = Waiting
	s.Attempts--
}

// Postponed ends an attempt that has come at a bad moment.
type Postponed struct{ Until time.Time }

func (p Postponed) Error() string { return "postponed until " + p.Until.UTC().Format(time.RFC3339) }

// Postpone ends an attempt at no cost to the step, and delays the next.
func (s *Step) Postpone(until time.Time) {
	s.Release()
	s.NotBefore = until
}
