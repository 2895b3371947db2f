// Package versioned is the JSON envelope of everything that sinter stores or
// sends: records, plans and messages.
package versioned

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Format is the version that this build writes, and the newest that it reads.
const Format = 1

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// Marshal wraps a value with the format version.
func Marshal[T any](value T) ([]byte, error) {
	return json.Marshal(envelope[T]{Format, value})
}

// Unmarshal reads what Marshal wrote, and refuses a newer format.
func Unmarshal[T any](data []byte) (T, error) {
	var e envelope[T]
	err := json.Unmarshal(data, &e)
	switch {
	case e.Format > Format:
		err = fmt.Errorf("it has format %d and this sinter knows %d; upgrade sinter", e.Format, Format)
	case err == nil && e.Format < 1:
		err = errors.New("it has no format version, so sinter did not write it")
	}
	return e.Data, err
}
