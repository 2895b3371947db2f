package merge

import (
	"encoding/hex"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/stretchr/testify/require"
)

func TestALaneFetchesAheadOnlyWhatFitsItsRoom(t *testing.T) {
	const files = 8
	b := newBench(t, t.TempDir(), mixed)
	for range files {
		b.add(mixed, mixedRows(0, 20))
	}
	store := b.moveToBucket()
	settings, err := newSettings(b.Table)
	require.NoError(t, err)
	m := newMerger(b.Request, settings)
	m.sorting = &sorting{streaming: &streaming{budget: streamBudget}}
	var inputs []*sortedInput
	for _, input := range b.Inputs {
		inputs = append(inputs, &sortedInput{Input: input})
	}
	one := m.memoryOf(b.Inputs[0])

	for room, ahead := range map[int64]int{0: 0, one - 1: 0, one: 1, 4*one - 1: 3, 100 * one: files} {
		synctest.Test(t, func(t *testing.T) {
			clear(store.reads)
			turn := 0
			for s := range m.reopened(t.Context(), inputs, room) {
				require.NoError(t, s.err)
				require.Equal(t, inputs[turn].Path, s.Path)
				turn++
				synctest.Wait()
				require.Len(t, store.reads, min(turn+ahead, files), "with room for %d bytes", room)
				s.release()
			}
			require.Equal(t, files, turn)
		})
	}
}

func TestALargeSortedFileTakesARequestForEachRowGroup(t *testing.T) {
	const groups, groupRows = 3, 1500
	schema := schemaOf(`{"id":0,"name":"id","type":"long","required":true},{"id":2,"name":"s","type":"string","required":true}`)
	b := newBench(t, t.TempDir(), schema)
	b.Order = byID
	b.Table.Properties["write.parquet.compression-codec"] = "uncompressed"
	random := rand.NewChaCha8([32]byte{})
	value := make([]byte, 4<<10)
	rows := make([]row, groups*groupRows)
	for i := range rows {
		_, _ = random.Read(value)
		rows[i] = row{"id": i, "s": hex.EncodeToString(value)}
	}
	b.add(schema, rows,
		parquet.WithMaxRowGroupLength(groupRows), parquet.WithBatchSize(100),
		parquet.WithCompression(compress.Codecs.Uncompressed), parquet.WithDictionaryDefault(false))
	require.Greater(t, b.Inputs[0].Size, int64(residentBytes))
	want := b.readInOrder(b.Inputs...)
	store := b.moveToBucket()

	result := b.merge()

	b.requireSorted(result, want)
	require.EqualValues(t, len(rows), result.StreamedRows)
	require.Equal(t, 1+2*groups, store.reads[b.Inputs[0].Path], "the footer, and then each row group's keys and its rows")
}
