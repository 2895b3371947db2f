package manifests

import (
	"encoding/binary"

	"github.com/apache/iceberg-go"
	"github.com/zeebo/xxh3"

	"sinter/shared/partition"
)

// fingerprint takes in every field of an entry that a format version has.
func (r *entryRecord) fingerprint(sum *xxh3.Hasher, in partition.Partition, version int) {
	f := &r.File
	b := make([]byte, 0, 1024)
	b = appendNumbers(b, int64(*r.Status), *r.SnapshotID, int64(f.Content), f.Rows, f.Size)
	b = appendTexts(b, f.Path, f.Format, string(in.Key()), string(orZero(f.Key)))
	b = appendNumbers(b, f.Splits...)
	b = appendOptional(b, f.SortOrder)
	if version >= 2 {
		b = appendOptional(b, r.Sequence, r.FileSequence)
		b = appendNumbers(b, f.EqualityIDs...)
		if f.Referenced == nil {
			b = appendTexts[string](b)
		} else {
			b = appendTexts(b, *f.Referenced)
		}
	}
	// A vector needs its place in any version, so one that cannot be written must fail.
	if version >= 3 || f.Format == string(iceberg.PuffinFile) {
		b = appendOptional(b, f.FirstRow, f.ContentAt, f.ContentLength)
	}
	for _, counts := range [][]metric[int64]{f.Sizes, f.Values, f.Nulls, f.NaNs} {
		b = appendNumbers(b, len(counts))
		for _, m := range counts {
			b = appendNumbers(b, int64(m.Column), m.Value)
		}
	}
	for _, bounds := range [][]metric[[]byte]{f.Lower, f.Upper} {
		b = appendNumbers(b, len(bounds))
		for _, m := range bounds {
			b = appendNumbers(b, m.Column)
			b = appendTexts(b, m.Value)
		}
	}
	_, _ = sum.Write(b)
}

// appendNumbers starts with their count, as appendTexts does, so that no value can pass for one of the next field.
func appendNumbers[N int | int64](b []byte, numbers ...N) []byte {
	b = binary.AppendUvarint(b, uint64(len(numbers)))
	for _, n := range numbers {
		b = binary.AppendVarint(b, int64(n))
	}
	return b
}

func appendOptional[N int | int64](b []byte, numbers ...*N) []byte {
	for _, n := range numbers {
		if n == nil {
			b = appendNumbers[N](b)
		} else {
			b = appendNumbers(b, *n)
		}
	}
	return b
}

func appendTexts[T string | []byte](b []byte, texts ...T) []byte {
	b = binary.AppendUvarint(b, uint64(len(texts)))
	for _, text := range texts {
		b = binary.AppendUvarint(b, uint64(len(text)))
		b = append(b, text...)
	}
	return b
}
