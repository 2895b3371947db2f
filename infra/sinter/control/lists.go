package control

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sinter/shared/names"
)

// itemsOf returns the distinct items of lists as names.SplitList reads them, without their quotes.
func itemsOf(lists []string) (items []string, _ error) {
	for _, list := range lists {
		quoted, closed := names.SplitList(list)
		if !closed {
			return nil, fmt.Errorf("%.200q has an unclosed quote", list)
		}
		for item := range strings.SplitSeq(strings.Join(quoted, ","), ",") { // a whole list may be in quotes
			item = strings.Trim(item, " \t\r\n'\"`")
			if item != "" && !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
	}
	return items, nil
}

// pastedID is a snapshot id, perhaps as the argument of a procedure or a long of Java's.
var pastedID = regexp.MustCompile(`(?i)^(?:snapshot_id\s*=>?\s*)?'?([-+]?\d+)L?'?$`)

func parseSnapshotID(text string) (id int64, ok bool) {
	id, err := strconv.ParseInt(pastedID.ReplaceAllString(text, "$1"), 10, 64)
	return id, err == nil
}

// parseSnapshotIDs returns the ids as Go prints them.
func parseSnapshotIDs(lists []string) (ids []string, _ error) {
	items, err := itemsOf(lists)
	if err != nil {
		return nil, err
	}
	for text := range strings.FieldsSeq(strings.Join(items, " ")) {
		id, ok := parseSnapshotID(text)
		if !ok {
			return nil, fmt.Errorf("%q is not a snapshot id; give whole numbers, separated by commas", text)
		}
		ids = append(ids, strconv.FormatInt(id, 10))
	}
	return ids, nil
}
