package merge

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sinter/shared/bytesize"
)

// properties reads table properties, and remembers the first invalid one.
type properties struct {
	values map[string]string
	err    error
}

func (p *properties) text(key string) string { return strings.TrimSpace(p.values[key]) }

func (p *properties) invalid(key string, advice error) error {
	return fmt.Errorf("the table property %s=%q is invalid: %w", key, p.values[key], advice)
}

func parseProperty[T any](p *properties, key string, fallback T, parse func(string) (T, error)) T {
	if p.text(key) == "" {
		return fallback
	}
	value, err := parse(p.text(key))
	if err != nil && p.err == nil {
		p.err = p.invalid(key, err)
	}
	return value
}

func (p *properties) size(key string, fallback int64) int64 {
	return parseProperty(p, key, fallback, func(text string) (int64, error) {
		n, err := bytesize.Parse(text)
		if err != nil || n == 0 {
			return 0, errors.New("use a whole number above 0")
		}
		return n, nil
	})
}

func parseShare(text string) (float64, error) {
	if share, err := strconv.ParseFloat(text, 64); err == nil && share > 0 && share < 1 {
		return share, nil
	}
	return 0, errors.New("use a number between 0 and 1")
}
