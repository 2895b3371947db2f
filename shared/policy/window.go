package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const minutesPerDay = 24 * 60

// Window is a daily span of wall-clock time, which may cross midnight. The zero value is always open.
type Window struct {
	from, to int // minutes after midnight
}

var windowPattern = regexp.MustCompile(`^(\d\d?)(?::([0-5]\d))?\s*(?:-|–|to)\s*(\d\d?)(?::([0-5]\d))?$`)

// ParseWindow reads "always" or a span such as 01:00-05:00.
func ParseWindow(text string) (Window, error) {
	text = strings.ToLower(text)
	if text == always {
		return Window{}, nil
	}
	m := windowPattern.FindStringSubmatch(text)
	if m == nil {
		return Window{}, errors.New("use always, or hours such as 01:00-05:00")
	}
	minutes := func(hour, minute string) int {
		h, _ := strconv.Atoi(hour)
		m, _ := strconv.Atoi(minute)
		return h*60 + m
	}
	from, to := minutes(m[1], m[2]), minutes(m[3], m[4])
	if from >= minutesPerDay || to > minutesPerDay || from == to {
		return Window{}, errors.New("use two different times between 00:00 and 24:00")
	}
	return Window{from, to % minutesPerDay}, nil
}

func (w Window) String() string {
	if w.from == w.to {
		return always
	}
	return fmt.Sprintf("%02d:%02d-%02d:%02d", w.from/60, w.from%60, w.to/60, w.to%60)
}

// NextOpen returns now if the window is open in now's zone, or else when it opens.
func (w Window) NextOpen(now time.Time) time.Time {
	minute := now.Hour()*60 + now.Minute()
	sinceOpening := func(m int) int { return (m - w.from + minutesPerDay) % minutesPerDay }
	if w.from == w.to || sinceOpening(minute) < sinceOpening(w.to) {
		return now
	}
	day := now.Day()
	if minute > w.from {
		day++
	}
	opens := time.Date(now.Year(), now.Month(), day, 0, w.from, 0, 0, now.Location())
	if !opens.After(now) { // the opening time was skipped or repeated by a clock change
		return now.Add(time.Minute)
	}
	return opens
}

// Closes returns when a window that is open now closes, or zero if it never does.
func (w Window) Closes(now time.Time) time.Time {
	if w.from == w.to {
		return time.Time{}
	}
	return Window{w.to, w.from}.NextOpen(now)
}
