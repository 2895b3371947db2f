package merge

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/limits"
	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/objects"
)

const (
	// tailBytes are fetched in the hope that they hold the footer.
	tailBytes = 512 << 10
	// maxBloomBytes is twice what Parquet's writers allow.
	maxBloomBytes = 256 << 20
	trailerBytes  = 8 // the footer's length and the magic
)

// encryptedMagic closes a file whose footer is encrypted.
const encryptedMagic = "PARE"

var (
	errOutside   = errors.New("its footer points outside the file")
	errEncrypted = fmt.Errorf("encryption is %w", column.ErrUnsupported)
)

// file is a stored file, some of whose bytes are in memory.
type file struct {
	ctx   context.Context
	store objects.Store
	path  string
	size  int64
	// rows counts by row groups, as Java does: the footer's own total is wrong in some writers' files.
	rows int64
	// spans are the ranges that are in memory.
	spans []span
	// borrowed are the spans that are its own, and not those of the file that it is a view of.
	borrowed [][]byte
	footer   footer.File
	schema   *schema
	// avro is nil for Parquet. The footer of an Avro file has only its header's entries.
	avro *avroFile
}

// openInput is openFile for a size that a manifest gives, which may be wrong. Only if it leads to no footer is the store asked.
func openInput(ctx context.Context, store objects.Store, input Input, whole bool) (*file, error) {
	f, err := openFile(ctx, store, input.Path, input.Size, whole)
	if err == nil || isAboutStorage(err) {
		return f, err
	}
	size, sizeErr := storedSize(ctx, store, input.Path)
	switch {
	case sizeErr != nil:
		return nil, sizeErr
	case size == input.Size:
		return nil, err
	}
	// Memory was set aside by the recorded size.
	ahead := int64(tailBytes)
	if whole {
		ahead = max(input.Size, trailerBytes)
	}
	f, err = openTail(ctx, store, input.Path, size, ahead)
	if err != nil {
		return nil, fmt.Errorf("it has %d bytes, not the recorded %d, and %w", size, input.Size, err)
	}
	return f, nil
}

// isAboutStorage reports whether an error would be the same at any size of the file.
func isAboutStorage(err error) bool {
	return isStorageError(err) || errors.Is(err, objects.ErrNotFound) || errors.Is(err, objects.ErrArchived)
}

func storedSize(ctx context.Context, store objects.Store, path string) (int64, error) {
	size, err := store.Size(ctx, path)
	if err != nil && !errors.Is(err, objects.ErrNotFound) {
		return 0, storageError{err}
	}
	return size, err
}

// openFile reads and checks the footer. whole fetches all of the file with it.
func openFile(ctx context.Context, store objects.Store, path string, size int64, whole bool) (*file, error) {
	if whole {
		return openTail(ctx, store, path, size, size)
	}
	return openTail(ctx, store, path, size, tailBytes)
}

// openTail fetches up to this many of the last bytes with the footer.
func openTail(ctx context.Context, store objects.Store, path string, size, ahead int64) (*file, error) {
	f := &file{ctx: ctx, store: store, path: path, size: size}
	if size < int64(len(footer.Magic)+trailerBytes) {
		return nil, errors.New("it is too small to be Parquet")
	}
	if err := f.hold(max(size-ahead, 0), size); err != nil {
		return nil, err
	}
	raw, err := f.readFooter()
	if err != nil {
		return nil, err
	}
	if err := new(footer.Decoder).DecodeFile(raw, &f.footer); err != nil {
		return nil, fmt.Errorf("its footer is unreadable: %w", err)
	}
	if f.footer.Encryption.Valid {
		return nil, errEncrypted
	}
	f.schema, err = parseSchema(f.footer.Schema)
	if err != nil {
		return nil, err
	}
	return f, f.checkRowGroups()
}

// readFooter returns the bytes that the trailer points to.
func (f *file) readFooter() ([]byte, error) {
	trailer, err := f.read(f.size-trailerBytes, trailerBytes)
	if err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	magic := string(trailer[4:])
	if magic == encryptedMagic {
		return nil, errEncrypted
	}
	if magic != footer.Magic || length > f.size-trailerBytes {
		return nil, errors.New("it does not end with a Parquet footer")
	}
	if err := limits.Check(limits.Footer, length); err != nil {
		return nil, err
	}
	return f.read(f.size-trailerBytes-length, length)
}

func (f *file) checkRowGroups() error {
	for g := range f.footer.RowGroups {
		group := &f.footer.RowGroups[g]
		f.rows += group.NumRows
		if group.NumRows < 0 || f.rows < 0 || len(group.Columns) != len(f.schema.leaves) {
			return errors.New("a row group does not match its schema")
		}
		// Writers disagree on these totals, so count them again.
		group.CompressedSize, group.UncompressedSize = 0, 0
		for i, leaf := range f.schema.leaves {
			meta := &group.Columns[i].Meta
			repeats := leaf.t.MaxRep > 0 && meta.NumValues > group.NumRows
			entriesFit := meta.NumValues == group.NumRows || repeats
			inThisFile := group.Columns[i].FilePath == "" && f.contains(meta.Start(), meta.CompressedSize)
			if !entriesFit || !inThisFile || meta.Type != leaf.t.Physical {
				return fmt.Errorf("its footer misdescribes column %s", leaf.Name)
			}
			group.CompressedSize += meta.CompressedSize
			group.UncompressedSize += max(meta.UncompressedSize, meta.CompressedSize)
		}
	}
	return nil
}

func (f *file) contains(offset, length int64) bool {
	return offset >= 0 && length >= 0 && offset <= f.size && length <= f.size-offset
}

// ordered reports whether the file declares the order of a column's bounds.
func (f *file) ordered(leaf *node) bool {
	return leaf.leaf < len(f.footer.ColumnOrders) && f.footer.ColumnOrders[leaf.leaf].Value != nil
}

// bloom returns a chunk's filter with its header, or nil if it has none.
func (f *file) bloom(decoder *footer.Decoder, meta *footer.Column) ([]byte, error) {
	offset, length := meta.BloomOffset, int64(meta.BloomLength)
	if offset == 0 {
		return nil, nil
	}
	if length == 0 { // older writers record it only in the filter's header
		raw, err := f.read(offset, min(64, f.size-offset))
		if err != nil {
			return nil, err
		}
		var header format.BloomFilterHeader
		n, err := decoder.Decode(raw, &header)
		if err != nil {
			return nil, fmt.Errorf("its bloom filter is unreadable: %w", err)
		}
		length = int64(n) + int64(header.NumBytes)
	}
	if length < 0 || length > maxBloomBytes {
		return nil, errors.New("its bloom filter has an impossible size")
	}
	return f.read(offset, length)
}
