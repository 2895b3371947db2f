package merge

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sinter/shared/merge/column"
)

// requireMoved checks that the outputs hold each living row where the moves say, and no other row.
func (b *bench) requireMoved(r Result) {
	var outputs [][]string
	var unclaimed int
	for _, output := range r.Outputs {
		outputs, unclaimed = append(outputs, b.readInOrder(output.Input)), unclaimed+int(output.Rows)
	}
	for _, input := range r.Merged {
		var living []string
		for position, text := range b.readInOrder(input) {
			if !b.Deleted.Of(input.Path).Contains(uint64(position)) {
				living = append(living, text)
			}
		}
		all, found := roaring64.New(), []string(nil)
		all.AddRange(0, uint64(input.Rows))
		require.NoError(b.t, r.Moves.Translate(input.Path, all, b.Deleted, func(output int, position int64) {
			found = append(found, outputs[output][position])
		}))
		require.Equal(b.t, living, found)
		unclaimed -= len(found)
	}
	require.Zero(b.t, unclaimed)
}

func TestDeletedRowsAreLeftOutAndTheRestCanBeFollowed(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(t, folder, mixed)
		b.Deleted = Positions{}
		for range rapid.IntRange(1, 3).Draw(t, "files") {
			seed, rows := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 900).Draw(t, "rows")
			path := b.add(mixed, mixedRows(seed, rows), parquet.WithDataPageSize(300), parquet.WithBatchSize(20),
				parquet.WithMaxRowGroupLength(rapid.Int64Range(50, 1000).Draw(t, "group rows")))
			random, share := rand.New(rand.NewPCG(seed, 1)), rapid.SampledFrom([]float64{0, 0.02, 0.5, 1}).Draw(t, "share")
			for position := range uint64(rows) {
				if random.Float64() < share || seed%3 == 0 && position/200 == 1 {
					b.Deleted.Of(path).Add(position)
				}
			}
		}
		b.Table.Properties["write.parquet.row-group-limit"] = fmt.Sprint(rapid.IntRange(30, 2000).Draw(t, "limit"))
		b.Sizing.Target = rapid.Int64Range(6000, 60_000).Draw(t, "target")
		b.Sizing.Max = b.Sizing.Target * 9 / 5
		b.requireMoved(b.merge())
	})
}

func TestPlainPagesWithoutADeletedRowAreCopiedUnlessAllIsToBeReencoded(t *testing.T) {
	const pageRows, pages = 1000, 20
	texts := schemaOf(`{"id":1,"name":"s","type":"string","required":false}`)
	random := rand.New(rand.NewPCG(1, 2))
	var rows []row
	for range pageRows * pages {
		rows = append(rows, row{"s": fmt.Sprintf("order %016x was sent", random.Uint64())})
	}
	b := newBench(t, t.TempDir(), texts)
	b.Table.Properties["write.parquet.compression-codec"] = "gzip"
	b.Table.Properties["write.parquet.page-row-limit"] = fmt.Sprint(pageRows)
	path := b.add(texts, rows, parquet.WithCompression(compress.Codecs.Gzip), parquet.WithDictionaryDefault(false),
		parquet.WithBatchSize(pageRows), parquet.WithDataPageSize(1))
	b.Deleted = Positions{path: roaring64.BitmapOf(5*pageRows, 9*pageRows+500, 12*pageRows-1)}

	result := b.merge()
	b.requireMoved(result)
	require.Equal(t, pages-3-2, result.CopiedPages, "the first two try a dictionary and the table's compression")

	b.Reencode = true
	require.Zero(t, b.merge().CopiedPages)
}

var numbers = schemaOf(`{"id":1,"name":"n","type":"long","required":true}`)

func count(from, rows, step int) (all []row) {
	for i := range rows {
		all = append(all, row{"n": from + i*step})
	}
	return all
}

func TestOnlyRowGroupsThatADeleteTouchesAreReencoded(t *testing.T) {
	b := newBench(t, t.TempDir(), numbers)
	b.Deleted = Positions{}
	deleted := b.Deleted.Of(b.add(numbers, count(0, 4*spliceRows, 1), parquet.WithMaxRowGroupLength(spliceRows)))
	deleted.AddRange(0, spliceRows)
	deleted.Add(2*spliceRows + 7)
	result := b.merge()
	require.EqualValues(t, 2*spliceRows, result.SplicedRows)
	b.requireMoved(result)
}

func TestRowsKeepTheirLineageThroughBothPathsAndASecondMerge(t *testing.T) {
	b := newBench(t, t.TempDir(), numbers)
	b.Table.Lineage, b.Deleted = true, Positions{}
	stored := iceberg.NewSchema(0, append(numbers.Fields(), lineageFields...)...)
	b.Deleted.Of(b.add(stored, []row{{"n": -1}, {"n": -2, "_row_id": 5, "_last_updated_sequence_number": 1}, {"n": -3, "_row_id": 6}, {"n": -4}})).Add(0)
	b.add(numbers, count(0, spliceRows, 1))
	b.add(numbers, []row{{"n": -5}})
	b.Inputs[0].FirstRowID, b.Inputs[0].Sequence = new(int64(100)), 7
	b.Inputs[1].FirstRowID, b.Inputs[1].Sequence = new(int64(1000)), 8
	for range 2 {
		result := b.merge()
		rows := b.readOutputs(result)
		require.EqualValues(t, spliceRows, result.SplicedRows)
		require.Equal(t, []string{"-2|5|1", "-3|6|7", "-4|103|7", "-5|(null)|0", "0|1000|8"}, rows[:5])
		require.Contains(t, rows, "49999|50999|8")
		b.Inputs = []Input{result.Outputs[0].Input}
		b.Inputs[0].Sequence = 20
	}
}

func TestAScanSkipsRowGroupsByBoundsAndBloomFiltersAndKeepsItsPositions(t *testing.T) {
	b := newBench(t, t.TempDir(), numbers)
	b.add(numbers, count(0, 300, 2), parquet.WithMaxRowGroupLength(100), parquet.WithBloomFilterEnabled(true), parquet.WithDictionaryDefault(false))
	scanner, err := NewScanner(b.Store, b.Table, numbers)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		keys []byte
		want []int64
	}{"in two": {[]byte{2, 250}, []int64{0, 100}}, "in the second": {[]byte{200}, []int64{100}}, "between values": {[]byte{3, 251}, nil}} {
		sought := make([]column.Sought, 1)
		for _, key := range c.keys {
			sought[0].Add(scanner.Types[0], column.Vector{Entries: 1, Values: column.Values{Data: []byte{key, 7: 0}}})
		}
		scan, err := scanner.Open(t.Context(), b.Inputs[0])
		require.NoError(t, err)
		var read []int64
		require.NoError(t, scan.Read(t.Context(), sought, func(first int64, _ []column.Vector) error {
			read = append(read, first)
			return nil
		}))
		require.Equal(t, c.want, read, name)
	}
}
