package names

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// listWrapping is what SQL and JSON put around a list, as in columns => array(...) and ARRAY[...].
var listWrapping = regexp.MustCompile(`(?is)^(?:columns\s*=>?\s*)?(?:array\s*)?(?:\((.*)\)|\[(.*)\])$`)

// ColumnList splits a list of columns as people type or paste it: a, b or array('a', 'b').
// Column reads each item, and the items joined by commas are the same list.
func ColumnList(text string) ([]string, error) {
	items, closed := SplitList(text)
	if !closed {
		return nil, fmt.Errorf("%.200q has an unclosed quote; write it as id, name", text)
	}
	if items == nil {
		return nil, errors.New("the list of columns is empty; write it as id, name")
	}
	return items, nil
}

// SplitList splits such a list of anything, which may be empty. It fails if a quote is not closed.
func SplitList(text string) (items []string, closed bool) {
	rest := strings.TrimSpace(text)
	if wrapped := listWrapping.FindStringSubmatch(rest); wrapped != nil {
		rest = wrapped[1] + wrapped[2]
	}
	for rest != "" {
		item, after, closed := cutItem(strings.TrimSpace(rest))
		if !closed {
			return nil, false
		}
		if item != "" {
			items = append(items, item)
		}
		rest = after
	}
	return items, true
}

// cutItem returns what comes before and after the first comma outside quotes. A string of SQL's loses its quotes.
func cutItem(text string) (item, rest string, closed bool) {
	if strings.HasPrefix(text, "'") {
		item, rest, closed = CutQuoted(text)
		if strings.ContainsAny(item, ",'") && !strings.Contains(item, "`") {
			item = "`" + item + "`"
		}
		return item, strings.TrimPrefix(strings.TrimSpace(rest), ","), closed
	}
	for rest = text; ; {
		at := strings.IndexAny(rest, ",`\"")
		switch {
		case at < 0:
			return text, "", true
		case rest[at] == ',':
			return strings.TrimSpace(strings.TrimSuffix(text, rest[at:])), rest[at+1:], true
		}
		_, rest, closed = CutQuoted(rest[at:])
		if !closed {
			return "", "", false
		}
	}
}
