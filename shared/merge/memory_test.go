package merge

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"sinter/shared/merge/column"
	"sinter/shared/merge/internal/spool"
	"sinter/shared/sortkey"
)

var byID = &sortkey.Order{Fields: []sortkey.Field{{ID: 0, Transform: "identity"}}}

// crowdedBench has no room for any reader, and reads each row group in several pieces.
func crowdedBench(t *testing.T) *bench {
	b := newBench(t, t.TempDir(), mixed)
	b.ReaderBudget = 1
	b.Table.Properties["write.parquet.row-group-size-bytes"] = "200000"
	b.add(mixed, mixedRows(1, 9000), parquet.WithMaxRowGroupLength(5000))
	b.add(mixed, mixedRows(2, 5000), parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(1000))
	return b
}

func TestColumnsThatWaitOnDiskKeepEveryLivingRow(t *testing.T) {
	for _, order := range []*sortkey.Order{nil, byID} {
		b := crowdedBench(t)
		b.Order = order
		b.Deleted = Positions{}
		var want []string
		for _, input := range b.Inputs {
			b.Deleted.Of(input.Path).AddRange(100, 4500)
			want = append(want, slices.Delete(b.readInOrder(input), 100, 4500)...)
		}

		result := b.merge()

		require.Equal(t, slices.Sorted(slices.Values(want)), b.readOutputs(result))
	}
}

func TestALackOfDiskIsNotTheInputsFault(t *testing.T) {
	b := crowdedBench(t)
	t.Setenv("TMPDIR", filepath.Join(b.folder, "missing"))

	_, err := Merge(t.Context(), b.Request)

	require.ErrorIs(t, err, spool.ErrDisk)
	_, blamed := errors.AsType[*InputError](err)
	require.False(t, blamed)

	b.ReaderBudget = 0
	b.requireSameRows(b.merge()) // an ordinary table needs no disk
}

var documents = schemaOf(`{"id":0,"name":"id","type":"long","required":true},{"id":1,"name":"doc","type":"string","required":false}`)

// documentBench has a small file whose dictionary expands to 20 MB.
func documentBench(t *testing.T) *bench {
	b := newBench(t, t.TempDir(), documents)
	rows := make([]row, 2000)
	for i := range rows {
		doc := make([]byte, 5000)
		_, _ = rand.NewChaCha8([32]byte{byte(i % 50)}).Read(doc)
		rows[i] = row{"id": -i, "doc": hex.EncodeToString(doc)}
	}
	b.add(documents, rows)
	return b
}

func TestRowGroupsEndOnTimeWhenADictionaryExpands(t *testing.T) {
	b := documentBench(t)
	b.Table.Properties["write.parquet.compression-codec"] = "uncompressed"
	b.Table.Properties["write.parquet.dict-size-bytes"] = "1000"
	b.Table.Properties["write.parquet.row-group-size-bytes"] = "4000000"

	result := b.merge()

	b.requireSameRows(result)
	for _, group := range b.open(result.Outputs[0].Path).MetaData().RowGroups {
		require.Less(t, group.TotalByteSize, int64(5_100_000))
	}
}

func TestABatchOfRowsIsSizedByItsDecodedValues(t *testing.T) {
	b := documentBench(t)
	m := newMerger(b.Request, mustSettings(t, b.Table))
	input := newAbreast([]*leafReader{&m.group.columns[0].leafReader, &m.group.columns[1].leafReader}, 1)
	var rows int64
	for s := range m.sources(t.Context(), b.Inputs, semaphore.NewWeighted(prefetchBytes)) {
		for whole := range s.groups() {
			require.NoError(t, input.read(t.Context(), whole, batchRows, func(p piece, batch []column.Vector) error {
				docs := batch[1].Values.Offsets
				require.Less(t, docs[len(docs)-1]-docs[0], uint32(2<<20))
				require.EqualValues(t, p.rows, batch[0].Entries)
				rows += p.rows
				return nil
			}))
		}
	}
	require.EqualValues(t, 2000, rows)

	b.Order = byID
	result := b.merge()
	b.requireSameRows(result)
	require.True(t, strings.HasPrefix(b.readInOrder(result.Outputs[0].Input)[0], "-1999|"))
}

func mustSettings(t *testing.T, table Table) *settings {
	s, err := newSettings(table)
	require.NoError(t, err)
	return s
}

func TestAListLongerThanManyVectorsSurvivesEveryPath(t *testing.T) {
	long := make([]any, 30_000)
	for i := range long {
		long[i] = fmt.Sprint(strings.Repeat("x", 100), i%700)
	}
	rows := mixedRows(1, 9)
	for _, i := range []int{0, 4, 8} {
		rows[i]["list"] = []any{long, nil, long[:5000]}
	}
	for _, order := range []*sortkey.Order{nil, byID} {
		b := newBench(t, t.TempDir(), mixed)
		b.Order = order
		b.ReaderBudget = 1
		b.Deleted = Positions{}
		b.Deleted.Of(b.add(mixed, rows)).Add(4)
		want := slices.Delete(b.readInOrder(b.Inputs[0]), 4, 5)

		require.True(t, slices.Equal(slices.Sorted(slices.Values(want)), b.readOutputs(b.merge())))
	}
}
