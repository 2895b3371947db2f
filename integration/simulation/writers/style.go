package writers

import (
	"fmt"
	"strings"

	"sinter/integration/simulation/format"
)

// Style is what a table's files are like.
type Style struct {
	// Codec is the table's, which most files have.
	Codec string
	// PageRows, unless it is 0, is the table's limit for a page. Appends are then larger.
	PageRows int
	// LongText gives strings some hundred bytes, so that a few fill a page that is worth compressing.
	LongText bool
}

// newEncoding draws how a file is stored.
func (d *drafter) newEncoding(fields []format.Field) format.Encoding {
	e := format.Encoding{
		Codec: d.style.Codec, GroupRows: pick(d.random, 3, 1000, 1000), PageRows: d.style.PageRows,
		Version2: d.oneIn(5), Dictionary: map[int]bool{},
	}
	if d.oneIn(6) {
		e.Codec = pick(d.random, format.Codecs...)
	}
	for _, field := range fields {
		e.Dictionary[field.ID] = d.oneIn(3)
	}
	return e
}

// disorder makes some files only nearly sorted. Most are in the order of their ids.
func (d *drafter) disorder(rows []format.Values) {
	if len(rows) > 1 && d.oneIn(4) {
		i := d.random.IntN(len(rows) - 1)
		rows[i], rows[i+1] = rows[i+1], rows[i]
	}
}

// longText has parts that repeat and parts that do not. Most are of one length.
func (d *drafter) longText() string {
	var text strings.Builder
	for i := range pick(d.random, 12, 12, 12, 12, 12, 20) {
		fmt.Fprintf(&text, "item %02d of the order is %08x; ", i, d.random.Uint32())
	}
	return text.String()
}
