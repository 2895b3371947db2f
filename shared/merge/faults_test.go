package merge

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sinter/shared/objects"
)

func (b *bench) edit(path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(path, change(data), 0o600))
}

func TestDamagedInputsAreNamedAndTheRestMerged(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	for seed := range uint64(6) {
		b.add(mixed, mixedRows(seed, 2000))
	}
	require.NoError(t, os.Remove(b.Inputs[1].Path))
	b.edit(b.Inputs[2].Path, func(data []byte) []byte { return data[:len(data)/2] })
	b.edit(b.Inputs[3].Path, func(data []byte) []byte { return append(data[:len(data)-1], '2') })
	b.edit(b.Inputs[4].Path, func(data []byte) []byte {
		clear(data[4:200]) // found only once earlier rows are in the output
		return data
	})

	result := b.merge()

	require.Equal(t, []Input{b.Inputs[0], b.Inputs[5]}, result.Merged)
	b.requireSameRows(result)
	for i, want := range []string{" is missing", " is corrupt (it has ", " is corrupt (it does not end with a Parquet footer", " is corrupt (column id"} {
		require.ErrorContains(t, result.Left[i], b.Inputs[i+1].Path+want)
		require.False(t, result.Left[i].Unsupported())
	}
}

func TestADamagedPageIsNamedWhileLaterInputsWaitForMemory(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	for seed := range uint64(4) {
		path := b.add(mixed, mixedRows(seed, 100))
		b.edit(path, func(data []byte) []byte {
			if seed == 0 {
				clear(data[4:200])
			}
			// Parquet allows a gap before the footer.
			footer := len(data) - trailerBytes - int(binary.LittleEndian.Uint32(data[len(data)-trailerBytes:]))
			data = slices.Insert(data, footer, make([]byte, prefetchBytes*2/5)...)
			b.Inputs[seed].Size = int64(len(data))
			return data
		})
	}

	result := b.merge()

	require.Equal(t, b.Inputs[1:], result.Merged)
	require.ErrorContains(t, result.Left[0], b.Inputs[0].Path+" is corrupt (column id")
}

func TestNoCorruptionCrashesAMerge(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	path := b.add(mixed, mixedRows(1, 60), parquet.WithCompression(compress.Codecs.Uncompressed),
		parquet.WithDictionaryFor("id", false), parquet.WithEncodingFor("id", parquet.Encodings.DeltaBinaryPacked))
	original, err := os.ReadFile(path)
	require.NoError(t, err)
	rapid.Check(t, func(t *rapid.T) {
		b.t = t
		data := append([]byte{}, original...)
		for range 3 {
			data[rapid.Uint64().Draw(t, "at")*0x9E3779B97F4A7C15%uint64(len(data))] = rapid.Byte().Draw(t, "byte")
		}
		require.NoError(t, os.WriteFile(path, data, 0o600))
		result := b.merge()
		require.Equal(t, 1, len(result.Merged)+len(result.Left))
		for _, left := range result.Left {
			require.NotErrorIs(t, left, ErrCrashed)
		}
	})
}

// faultyStore spoils reads.
type faultyStore struct {
	objects.Store
	spoil func(location string, offset int64, data []byte) error
}

func (s faultyStore) ReadAt(ctx context.Context, location string, offset int64, into []byte) error {
	return errors.Join(s.Store.ReadAt(ctx, location, offset, into), s.spoil(location, offset, into))
}

func TestAStorageFaultFailsTheMergeAndBlamesNoFile(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	b.add(mixed, mixedRows(1, 10))
	b.Store = faultyStore{b.Store, func(string, int64, []byte) error { return errors.New("slow down") }}
	result, err := Merge(t.Context(), b.Request)
	require.ErrorContains(t, err, "slow down")
	require.Zero(t, result)
}

func TestACancelledMergeReturnsNothing(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	for seed := range uint64(50) {
		b.add(mixed, mixedRows(seed, 10))
	}
	ctx, cancel := context.WithCancel(t.Context())
	b.Store = faultyStore{b.Store, func(location string, _ int64, _ []byte) error {
		if location == b.Inputs[5].Path {
			cancel()
		}
		return nil
	}}
	_, err := Merge(ctx, b.Request)
	require.ErrorIs(t, err, context.Canceled)
}

func TestVerificationNoticesAChangedByteAnywhere(t *testing.T) {
	schema := schemaOf(`{"id":1,"name":"id","type":"long","required":true}`)
	b := newBench(t, t.TempDir(), schema)
	rows := make([]row, spliceRows)
	for i := range rows {
		rows[i] = row{"id": i % 7}
	}
	b.add(schema, rows)
	b.add(schema, rows[:10])
	output, sound := b.merge().Outputs[0], b.Store
	for _, at := range []int64{0, 100, output.SplitOffsets[1] - 1, output.SplitOffsets[1] + 40, output.Size - 30} {
		b.Store = faultyStore{sound, func(location string, offset int64, data []byte) error {
			covered := offset <= at && at < offset+int64(len(data))
			if covered && location != b.Inputs[0].Path && location != b.Inputs[1].Path {
				data[at-offset] ^= 1
			}
			return nil
		}}
		_, err := Merge(t.Context(), b.Request)
		require.ErrorContains(t, err, "verification of the new file", "byte %d", at)
	}
}

func TestVerificationNoticesAnyChangedBitOfAPageHeader(t *testing.T) {
	schema := schemaOf(`{"id":1,"name":"id","type":"long","required":true}`)
	b := newBench(t, t.TempDir(), schema)
	b.add(schema, []row{{"id": 1}, {"id": 2}})
	sound := b.Store
	for bit := range int64(8 * 32) {
		b.Store = faultyStore{sound, func(location string, offset int64, data []byte) error {
			if location != b.Inputs[0].Path {
				data[bit/8-offset] ^= 1 << (bit % 8)
			}
			return nil
		}}
		_, err := Merge(t.Context(), b.Request)
		require.ErrorContains(t, err, "verification of the new file", "bit %d", bit)
	}
}

func TestAPanicNamesTheFileThatWasBeingRead(t *testing.T) {
	schema := schemaOf(`{"id":1,"name":"id","type":"long","required":true}`)
	// A gap before the footer makes the pages a later request than the footer.
	for name, panics := range map[string]func(offset int64) bool{
		"in the footer": func(int64) bool { return true },
		"in the pages":  func(offset int64) bool { return offset < residentBytes },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, t.TempDir(), schema)
			for n := range 3 {
				b.add(schema, []row{{"id": n}})
			}
			odd := &b.Inputs[1]
			body, _ := b.footerOf(odd.Path)
			b.edit(odd.Path, func(data []byte) []byte { return slices.Insert(data, len(body), make([]byte, 2*residentBytes)...) })
			odd.Size += 2 * residentBytes
			b.Store = faultyStore{b.Store, func(location string, offset int64, _ []byte) error {
				if location == odd.Path && panics(offset) {
					panic("boom")
				}
				return nil
			}}

			result := b.merge()

			require.Equal(t, []string{"0", "2"}, b.readOutputs(result))
			require.ErrorIs(t, result.Left[0], ErrCrashed)
			require.EqualError(t, result.Left[0], odd.Path+" was left as it is: while reading it, the Parquet engine crashed: boom; please report this")
		})
	}
}

func TestAPanicWhileVerifyingFailsTheMerge(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	input := b.add(mixed, mixedRows(1, 10))
	b.Store = faultyStore{b.Store, func(location string, _ int64, _ []byte) error {
		if location != input {
			panic("boom")
		}
		return nil
	}}
	result, err := Merge(t.Context(), b.Request)
	require.ErrorIs(t, err, ErrCrashed)
	require.Zero(t, result)
}
