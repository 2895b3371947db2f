package merge

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/merge/column"
	"sinter/shared/objects"
	"sinter/shared/objects/filestore"
	"sinter/shared/objects/objectstest"
)

// spoiledWriter changes the chunk that it finishes.
type spoiledWriter struct {
	columnWriter
	spoil func(*column.Chunk)
}

func (w spoiledWriter) Finish() (column.Chunk, error) {
	chunk, err := w.columnWriter.Finish()
	w.spoil(&chunk)
	return chunk, err
}

// openSpoiled returns a new file, and a row group of two rows for it.
func openSpoiled(t *testing.T, format string, spoil func(*column.Chunk)) (*output, *openGroup) {
	b := newBench(t, t.TempDir(), oneLong)
	b.Table.Properties[FormatKey] = format
	s := mustSettings(t, b.Table)
	out, err := createOutput(t.Context(), b.Store, b.newPath(), s)
	require.NoError(t, err)
	t.Cleanup(out.abort)
	g := newOpenGroup(s, 2, nil)
	c := g.columns[0]
	c.writer = spoiledWriter{c.writer, spoil}
	require.NoError(t, c.writer.Write(column.Vector{Entries: 2, Def: []uint8{0, 1}, Values: column.Values{Data: []byte{1, 2, 3, 4, 5, 6, 7, 8}}}))
	g.rows = 2
	return out, g
}

func completeOutput(t *testing.T, out *output) error {
	if _, err := out.finish(); err != nil {
		return err
	}
	return out.complete(t.Context(), filestore.Store{})
}

// writeSpoiled writes a file of two rows. spoilRecord runs before the footer is written.
func writeSpoiled(t *testing.T, format string, spoil func(*column.Chunk), spoilRecord func(*output)) error {
	out, g := openSpoiled(t, format, spoil)
	require.NoError(t, g.writeTo(t.Context(), out))
	spoilRecord(out)
	return completeOutput(t, out)
}

func TestVerificationComparesValuesAndNotOnlyChecksums(t *testing.T) {
	for _, format := range []string{"parquet", "avro"} {
		write := func(spoil func(*column.Chunk)) error { return writeSpoiled(t, format, spoil, func(*output) {}) }
		require.NoError(t, write(func(*column.Chunk) {}))
		require.ErrorContains(t, write(func(c *column.Chunk) { c.Stats.Max = string(make([]byte, 8)) }), "statistics do not describe")
		require.ErrorContains(t, write(func(c *column.Chunk) { c.Sum[3]++ }), "values differ")
	}
}

func TestVerificationDecodesThePagesThatAreStored(t *testing.T) {
	err := writeSpoiled(t, "parquet", func(c *column.Chunk) {
		page := c.Pages[len(c.Pages)-1]
		page[len(page)-1] ^= 1
	}, func(*output) {})
	require.ErrorContains(t, err, "verification of the new file")
}

func TestVerificationNoticesAFooterThatPointsBesideAChunk(t *testing.T) {
	err := writeSpoiled(t, "parquet", func(*column.Chunk) {}, func(out *output) { out.groups[0].chunks[0].Meta.CompressedSize-- })
	require.ErrorContains(t, err, "its footer misdescribes row group 0")
}

// hookedWriter calls before ahead of each write.
type hookedWriter struct {
	objects.Writer
	before func()
}

func (w hookedWriter) Write(p []byte) (int, error) {
	w.before()
	return w.Writer.Write(p)
}

func TestAPageThatChangesBetweenItsVerificationAndItsWriteIsNoticed(t *testing.T) {
	var last []byte
	out, g := openSpoiled(t, "parquet", func(c *column.Chunk) {
		page := c.Pages[len(c.Pages)-1]
		last = page[len(page)-1:]
		c.Pages = append([][]byte{{}}, c.Pages...) // so that a write comes before that page's
	})
	out.object = hookedWriter{out.object, sync.OnceFunc(func() {
		require.NoError(t, out.comparing.Wait())
		last[0] ^= 1
	})}
	require.NoError(t, g.writeTo(t.Context(), out))
	require.ErrorContains(t, completeOutput(t, out), "differ from what was written")
}

// provingStore reports the checksum of each new file, which damage may have changed on its way.
type provingStore struct {
	objects.Store
	damage func([]byte)
}

func (s provingStore) Create(ctx context.Context, location string) (objects.Writer, error) {
	w, err := s.Store.Create(ctx, location)
	return &provingWriter{Writer: w, damage: s.damage}, err
}

type provingWriter struct {
	objects.Writer
	damage func([]byte)
	data   []byte
}

func (w *provingWriter) Write(p []byte) (int, error) {
	w.data = append(w.data, p...)
	return len(p), nil
}

func (w *provingWriter) Finish() error {
	w.damage(w.data)
	_, err := w.Writer.Write(w.data)
	return errors.Join(err, w.Writer.Finish())
}

func (w *provingWriter) StoredChecksum() (uint64, bool) { return objectstest.Checksum(w.data), true }

func TestAStoresChecksumTakesThePlaceOfReadingBack(t *testing.T) {
	for _, format := range []string{"parquet", "avro"} {
		b := newBench(t, t.TempDir(), mixed)
		b.Table.Properties[FormatKey] = format
		input := b.add(mixed, mixedRows(1, 100))
		var read int
		var denied error
		disk := faultyStore{b.Store, func(location string, _ int64, data []byte) error {
			if location == input {
				return nil
			}
			read += len(data)
			return denied
		}}

		b.Store = provingStore{disk, func([]byte) {}}
		require.Len(t, b.merge().Outputs, 1)
		require.Equal(t, lastBytes, read)

		denied = errors.New("not allowed to decrypt")
		_, err := Merge(t.Context(), b.Request)
		require.ErrorIs(t, err, denied)

		denied = nil
		b.Store = provingStore{disk, func(data []byte) { data[len(data)/2] ^= 1 }}
		_, err = Merge(t.Context(), b.Request)
		require.ErrorContains(t, err, "differ from what was written")
	}
}

// miscountingWriter stores the right bytes, and reports a wrong checksum.
type miscountingWriter struct{ objects.Writer }

func (miscountingWriter) StoredChecksum() (uint64, bool) { return 1, true }

func TestTheBytesDecideWhereAStoresChecksumDiffers(t *testing.T) {
	var s sent
	data := []byte("the bytes of a new file")
	s.add(data)
	require.NoError(t, s.checkArrival(t.Context(), newPieces(0, data), "s3://bucket/key", miscountingWriter{}))
	data[0] ^= 1
	require.Error(t, s.checkArrival(t.Context(), newPieces(0, data), "s3://bucket/key", miscountingWriter{}))
}

func TestReadingBackCoversEverySegment(t *testing.T) {
	data := make([]byte, 2*segmentBytes+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	var s sent
	for piece := range slices.Chunk(data, segmentBytes-1) {
		s.add(piece)
	}
	require.Equal(t, objectstest.Checksum(data), s.crcs[2])
	require.Equal(t, data[len(data)-lastBytes:], s.last)
	stored := newPieces(0, data[:7], nil, data[7:])
	for _, path := range []string{"/local", "s3://bucket/remote"} {
		require.NoError(t, s.readBack(t.Context(), stored, path))
		for _, at := range []int{0, segmentBytes - 1, segmentBytes, len(data) - 1} {
			data[at] ^= 1
			require.ErrorContains(t, s.readBack(t.Context(), stored, path), "differ from what was written", "byte %d", at)
			data[at] ^= 1
		}
	}
}
