package cli

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// printable escapes control characters, so that a name or an error cannot drive the terminal.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// say prints a line of the result.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintln(a.out, printable(fmt.Sprintf(format, args...)))
}

// note prints progress or a warning.
func (a *app) note(format string, args ...any) {
	_, _ = fmt.Fprintln(a.err, printable(fmt.Sprintf(format, args...)))
}

func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		a.note("warning: %s", warning)
	}
}

func (a *app) printJSON(v any) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// printTable aligns rows under a header.
func (a *app) printTable(header []string, rows [][]string) {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		for _, cell := range row {
			_, _ = fmt.Fprint(w, strings.ReplaceAll(printable(cell), "\n", " "), "\t")
		}
		_, _ = fmt.Fprintln(w)
	}
	_ = w.Flush()
	for line := range strings.Lines(text.String()) {
		a.say("%s", strings.TrimRight(line, " \n"))
	}
}
