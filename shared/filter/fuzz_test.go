package filter

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"sinter/shared/limits/limitstest"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"id in (1, 15) or not gift", "id NOT BETWEEN 0 AND 30", `region like 'it%' and to.city != "it's"`, "`unit price` >= 1.2",
		"ts > TIMESTAMP '1970-01-02T23:59:59.9Z'", "(date is null or date < DATE '2026-01-15')", "not not (true)",
		"`unit price` < 1e99999999", "`unit price` = '1e-99999999'", "`unit price` = 'Inf'", "`unit price` = 'NaN'",
	} {
		f.Add(seed)
	}
	// The file has one row, which passes a filter or its negation: it has no nulls.
	bounds := map[int][]byte{1: {10, 0, 0, 0}, 2: {0, 0, 0, 0, 0, 0, 0, 0}, 3: []byte("it's"), 4: {100}, 5: {0}, 6: {3, 0, 0, 0}, 8: []byte("Oslo")}
	b, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, "f", iceberg.ParquetFile, map[int]any{1000: int32(0), 1001: "it's"}, nil, nil, 1, 1)
	require.NoError(f, err)
	file := b.LowerBoundValues(bounds).UpperBoundValues(bounds).NullValueCounts(map[int]int64{1: 0, 2: 0, 3: 0, 4: 0, 5: 0, 6: 0, 8: 0}).Build()
	in, err := specs.Of(file)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		limitstest.RequireWithin(t, 8<<20+20_000*len(text), func() {
			filter, err := Parse(text, schema, specs)
			if filter == nil || err != nil {
				return
			}
			negated := Filter{filter.root.negate(), specs}
			require.True(t, filter.MayMatchFile(file, in) || negated.MayMatchFile(file, in))
			require.Equal(t, filter.MayMatchFile(file, in), (&Filter{negated.root.negate(), specs}).MayMatchFile(file, in))
		})
	})
}
