package simulation

import (
	"bytes"
	"errors"
	"strconv"
	"sync"

	"github.com/apache/iceberg-go"
	pq "github.com/parquet-go/parquet-go/format"

	"sinter/integration/simulation/format"
	"sinter/integration/simulation/writers"
	"sinter/shared/merge/column"
	"sinter/shared/rewrite"
)

// drawLimits lowers some of the sizes at which a rewrite takes another path, to those of a table of a few rows.
func (w *world) drawLimits() rewrite.Limits {
	return rewrite.Limits{
		SpliceRows:   pick[int64](w.random, 0, 0, 0, 1, 3),
		SortBudget:   pick(w.random, 0, 200, 2000),
		StreamBudget: pick(w.random, 0, 0, 1, 4<<10, 8<<10),
		ReaderBudget: pick[int64](w.random, 0, 0, 1),
		KeyBudget:    pick(w.random, 0, 0, 1, 100),
	}
}

func (w *world) drawStyle() writers.Style {
	if w.chance(0.15) {
		return writers.Style{Codec: "zstd", LongText: true}
	}
	return writers.Style{Codec: pick(w.random, format.Codecs...), PageRows: pick(w.random, 0, 0, 0, 2, 3)}
}

// addEncoding asks sinter for files in the writers' style. Where pages are short, a dictionary is full after a few values.
func (w *world) addEncoding(props iceberg.Properties) {
	props["write.parquet.compression-codec"] = w.style.Codec
	if w.style.PageRows > 0 {
		props["write.parquet.page-row-limit"] = strconv.Itoa(w.style.PageRows)
		props["write.parquet.page-size-bytes"] = "128" // a page of one number is then large enough to be copied
		props["write.parquet.dict-size-bytes"] = pick(w.random, "8", "16", "32")
	}
	if w.limits.SpliceRows > 0 && w.chance(0.4) { // the writers make no filter, so this column cannot be copied
		props["write.parquet.bloom-filter-enabled.column.day"] = "true"
		props["write.parquet.bloom-filter-max-bytes"] = "32"
	}
}

// startZstd has sinter make its zstd encoders and its decoder outside any history. They hold channels, and
// one that is made in a history cannot be used in the next.
var startZstd = sync.OnceValue(func() error {
	const fastest, usual = 1, 3
	return errors.Join(encodeAndDecode(fastest), encodeAndDecode(usual))
})

func encodeAndDecode(level int) error {
	codec, err := column.NewCodec("zstd", level)
	if err != nil {
		return err
	}
	t := column.Type{Physical: pq.Int64, Width: 8}
	writer := column.NewWriter(t, column.Options{Codec: codec, PageBytes: 100, PageRows: 1})
	if err := writer.Write(column.Vector{Entries: 1, Values: column.Values{Data: make([]byte, t.Width)}}); err != nil {
		return err
	}
	chunk, err := writer.Finish()
	if err != nil {
		return err
	}
	stored := bytes.Join(chunk.Pages, nil)
	var reader column.Reader
	reader.Reset(t, &chunk.Meta, 1, func(offset, _, _ int64) ([]byte, error) { return stored[offset:], nil })
	return reader.Read(1, func(column.Vector) error { return nil })
}
