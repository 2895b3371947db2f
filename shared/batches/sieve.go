package batches

import (
	"context"

	"sinter/shared/job"
	"sinter/shared/reach"
)

// A sieve reads all the marks for each load, so a load is as large as memory comfortably allows.
const (
	loadFiles  = 1 << 18
	loadBlocks = 10
	// deadAtOnce bounds the files that are unpacked at one time.
	deadAtOnce = 1 << 16
)

// Sieve is a filter that lets only unreachable files through. It holds
// candidates until there are enough to be worth reading the marks for.
type Sieve struct {
	// Marked reports, for each fingerprint, whether a snapshot reaches the file.
	Marked func(ctx context.Context, fingerprints []uint64) ([]bool, error)
	// Dead takes the other files, many at a time.
	Dead func(ctx context.Context, files []job.Dead) error

	fingerprints []uint64
	candidates   packedFiles
}

// Add takes a candidate.
func (s *Sieve) Add(ctx context.Context, file job.Dead) error {
	s.candidates.add(file)
	s.fingerprints = append(s.fingerprints, reach.Fingerprint(file.Location))
	if len(s.fingerprints) < loadFiles && len(s.candidates.blocks) <= loadBlocks {
		return nil
	}
	return s.Flush(ctx)
}

// Flush checks the candidates that it holds.
func (s *Sieve) Flush(ctx context.Context) error {
	if len(s.fingerprints) == 0 {
		return nil
	}
	marked, err := s.Marked(ctx, s.fingerprints)
	if err != nil {
		return err
	}
	candidates := s.candidates.reader()
	s.candidates = packedFiles{}
	s.fingerprints = s.fingerprints[:0]

	var dead []job.Dead
	for _, reachable := range marked {
		candidates.next()
		if reachable {
			continue
		}
		dead = append(dead, candidates.file())
		if len(dead) == deadAtOnce {
			if err := s.Dead(ctx, dead); err != nil {
				return err
			}
			dead = dead[:0]
		}
	}
	if len(dead) == 0 {
		return nil
	}
	return s.Dead(ctx, dead)
}
