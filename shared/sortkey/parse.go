package sortkey

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/iceberg-go"

	"sinter/shared/limits"
	"sinter/shared/names"
)

const columnPattern = "(?:`(?:[^`]|``)*`|\"[^\"]*\"|[^\\s,()`\"])+"

var (
	zorderPattern = regexp.MustCompile(`(?is)^\s*z-?order\s*\((.*)\)\s*$`)
	// A term is a column or a transform of one, a direction, and where nulls go.
	termPattern = regexp.MustCompile(`(?i)^\s*(?:(\w+)\s*\(\s*(?:(\d+)\s*,\s*)?(` + columnPattern + `)\s*(?:,\s*(\d+)\s*)?\)|(` + columnPattern +
		`))(?:\s+(asc|desc))?(?:\s+nulls[\s_-]+(first|last))?\s*(?:,|$)`)
)

// parse reads an order as Spark spells it: id DESC NULLS LAST, bucket(16, name), or zorder(a, b).
func parse(text string, schema *iceberg.Schema) (o Order, _ error) {
	if err := limits.Check(limits.Expression, len(text)); err != nil {
		return o, err
	}
	if m := zorderPattern.FindStringSubmatch(text); m != nil {
		text, o.Z = m[1], true
	}
	for strings.TrimSpace(text) != "" || len(o.Fields) == 0 {
		m := termPattern.FindStringSubmatch(text)
		if m == nil {
			return o, fmt.Errorf("cannot read %.80q; write an order such as id DESC NULLS LAST, name or zorder(a, b)", strings.TrimSpace(text))
		}
		column, err := names.Column(schema, m[3]+m[5])
		if err != nil {
			return o, err
		}
		f := Field{ID: column.ID, Transform: identity, Descending: strings.EqualFold(m[6], "desc")}
		f.NullsLast = strings.EqualFold(m[7], "last") || m[7] == "" && f.Descending
		if m[1] != "" {
			f.Transform = strings.TrimSuffix(strings.ToLower(m[1]), "s")
			if m[2]+m[4] != "" {
				f.Transform += "[" + m[2] + m[4] + "]"
			}
		}
		o.Fields, text = append(o.Fields, f), text[len(m[0]):]
	}
	return o, nil
}
