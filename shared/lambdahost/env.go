package lambdahost

import (
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"time"
)

// Must ends the process on an error at start-up, which Lambda reports as a failed init.
func Must[T any](value T, err error) T {
	if err != nil {
		slog.Error("cannot start", "error", err)
		os.Exit(1)
	}
	return value
}

// Require returns a variable that must be set.
func Require(name string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return Must("", fmt.Errorf("the variable %s is not set; template.yaml lists what a function needs", name))
}

// Seconds returns a variable that holds a number of seconds, or fallback if it is not set.
func Seconds(name string, fallback time.Duration) time.Duration {
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	seconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		err = fmt.Errorf("%s=%q is not a whole number of seconds", name, text)
	}
	return Must(time.Duration(seconds)*time.Second, err)
}
