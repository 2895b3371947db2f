package job

import (
	"fmt"
	"runtime/debug"
	"strings"
)

// Crash is a panic as an error. It is a Refusal: the same input would cause it again.
type Crash struct{ Cause, Stack string }

func (c Crash) Error() string {
	return fmt.Sprintf("it crashed (%s), which is a bug in sinter; please report it", c.Cause)
}

func (c Crash) Unwrap() error { return Refusal(c.Error()) }

// Catch runs work, and returns a Crash if that panics. A goroutine needs a call of its own.
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			// A panic that was passed on from another goroutine has that one's stack after its first line.
			cause, inner, _ := strings.Cut(fmt.Sprint(value), "\n")
			err = Crash{Cause: cause, Stack: inner + string(debug.Stack())}
		}
	}()
	return work()
}
