package merge

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"

	"sinter/shared/merge/footer"
	"sinter/shared/objects"
)

// A sorted file's footer has the start of its first and last key.
const (
	firstKeyName   = "sinter.first-key"
	lastKeyName    = "sinter.last-key"
	storedKeyBytes = 512
)

// extendFile notes the keys of rows that were added to the open file.
func (s *sorting) extendFile(first, last []byte) {
	s.last = append(s.last[:0], last[:min(len(last), storedKeyBytes)]...)
	if s.first == nil {
		s.first = slices.Clone(first[:min(len(first), storedKeyBytes)])
	}
}

// endFile returns the footer's entries for the open file's keys.
func (s *sorting) endFile() []footer.KeyValue {
	if s == nil {
		return nil
	}
	first := s.first
	s.first = nil
	return []footer.KeyValue{
		{Key: firstKeyName, Value: hex.EncodeToString(first)},
		{Key: lastKeyName, Value: hex.EncodeToString(s.last)},
	}
}

// KeyRange returns the start of the first and last key of a file that a merge sorted.
// What is wrong with the file is an *InputError.
func KeyRange(ctx context.Context, store objects.Store, input Input) (first, last []byte, _ error) {
	f, err := openFooter(ctx, store, input)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range f.footer.KeyValues {
		key, err := hex.DecodeString(entry.Value)
		if err != nil {
			continue
		}
		switch entry.Key {
		case firstKeyName:
			first = key
		case lastKeyName:
			last = key
		}
	}
	if first == nil || last == nil {
		return nil, nil, blame(input.Path, errors.New("its footer has no key range"))
	}
	return first, last, nil
}
