package batches

import (
	"context"
	"encoding/binary"
	"slices"

	"sinter/shared/job"
	"sinter/shared/reach"
)

// A sieve reads all the marks for each load, so a load is as large as memory comfortably allows.
const (
	loadFiles  = 1 << 18
	loadBlocks = 10
	// Blocks spare the copies that one growing buffer would leave behind.
	blockBytes = 1 << 20
)

// Sieve holds candidates until there are enough to be worth reading the marks for.
type Sieve struct {
	// Marked reports, for each fingerprint, whether a snapshot reaches the file.
	Marked func(ctx context.Context, fingerprints []uint64) ([]bool, error)
	// Dead takes the other files, many at a time.
	Dead func(ctx context.Context, files []job.Dead) error

	fingerprints []uint64
	// packed has each location as the length that it shares with the one before, and the rest.
	packed  [][]byte
	last    string
	reasons []job.Reason
}

// Add takes a candidate.
func (s *Sieve) Add(ctx context.Context, file job.Dead) error {
	shared := 0
	for shared < min(len(s.last), len(file.Location)) && s.last[shared] == file.Location[shared] {
		shared++
	}
	if !slices.Contains(s.reasons, file.Reason) {
		s.reasons = append(s.reasons, file.Reason)
	}
	if n := len(s.packed); n == 0 || len(s.packed[n-1])+len(file.Location)+4*binary.MaxVarintLen64 > blockBytes {
		s.packed = append(s.packed, make([]byte, 0, blockBytes))
	}
	block := &s.packed[len(s.packed)-1]
	for _, n := range [...]int64{int64(shared), int64(len(file.Location) - shared), file.Size, int64(slices.Index(s.reasons, file.Reason))} {
		*block = binary.AppendVarint(*block, n)
	}
	*block, s.last = append(*block, file.Location[shared:]...), file.Location
	s.fingerprints = append(s.fingerprints, reach.Fingerprint(file.Location))
	if len(s.fingerprints) < loadFiles && len(s.packed) <= loadBlocks {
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
	var packed []byte
	blocks := s.packed
	s.fingerprints = s.fingerprints[:0]
	s.packed = nil
	s.last = ""
	next := func() int64 {
		n, width := binary.Varint(packed)
		packed = packed[width:]
		return n
	}
	const handful = 1 << 16
	var location []byte
	var dead []job.Dead
	for i, live := range marked {
		if len(packed) == 0 {
			packed, blocks = blocks[0], blocks[1:]
		}
		shared := next()
		length := next()
		size := next()
		reason := next()
		location, packed = append(location[:shared], packed[:length]...), packed[length:]
		if !live {
			dead = append(dead, job.Dead{Location: string(location), Size: size, Reason: s.reasons[reason]})
		}
		if len(dead) == handful || i == len(marked)-1 && len(dead) > 0 {
			if err := s.Dead(ctx, dead); err != nil {
				return err
			}
			dead = dead[:0]
		}
	}
	return nil
}
