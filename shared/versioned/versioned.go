// Package versioned is the JSON envelope of everything that sinter stores or
// sends: records, plans and messages.
package versioned

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Format is the version that this build writes, and the newest that it reads, for all but a Demanding value.
const Format = 1

// Demanding is a value that a build which knows only Format could misread, and so has to refuse.
type Demanding interface {
	// Formats returns the format that the value needs, and the newest that any of its type can.
	Formats() (own, newest int)
}

func formatsOf(value any) (own, newest int) {
	if demanding, is := value.(Demanding); is {
		return demanding.Formats()
	}
	return Format, Format
}

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// Marshal wraps a value with the format version.
func Marshal[T any](value T) ([]byte, error) {
	format, _ := formatsOf(value)
	return json.Marshal(envelope[T]{format, value})
}

// Unmarshal reads what Marshal wrote, and refuses a newer format.
func Unmarshal[T any](data []byte) (T, error) {
	var e envelope[T]
	err := json.Unmarshal(data, &e)
	_, newest := formatsOf(e.Data)
	switch {
	case e.Format > newest:
		err = fmt.Errorf("it has format %d and this sinter knows %d; upgrade sinter", e.Format, newest)
	case err == nil && e.Format < 1:
		err = errors.New("it has no format version, so sinter did not write it")
	}
	return e.Data, err
}
