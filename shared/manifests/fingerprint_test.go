package manifests

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"sinter/shared/partition"
)

// changeField gives a field a value other than its zero. For a pointer or a list, that holds just a zero.
func changeField(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("x")
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		if v.Elem().Kind() == reflect.Slice { // an empty key is no key
			changeField(v.Elem())
		}
	default:
		v.SetInt(1)
	}
}

func TestEveryFieldOfAnEntryChangesItsFingerprint(t *testing.T) {
	seen := map[uint64]string{}
	check := func(name string, change func(*entryRecord, *partition.Partition)) {
		r := entryRecord{Status: new(int32(0)), SnapshotID: new(int64(0))}
		var in partition.Partition
		change(&r, &in)
		var sum xxh3.Hasher
		r.fingerprint(&sum, in, 3)
		require.Empty(t, seen[sum.Sum64()], name)
		seen[sum.Sum64()] = name
	}
	check("nothing", func(*entryRecord, *partition.Partition) {})
	check("Status", func(r *entryRecord, _ *partition.Partition) { *r.Status = 1 })
	check("SnapshotID", func(r *entryRecord, _ *partition.Partition) { *r.SnapshotID = 1 })
	check("Sequence", func(r *entryRecord, _ *partition.Partition) { r.Sequence = new(int64(0)) })
	check("FileSequence", func(r *entryRecord, _ *partition.Partition) { r.FileSequence = new(int64(0)) })
	check("partition", func(_ *entryRecord, in *partition.Partition) { in.Spec = 1 })
	for f := range reflect.TypeFor[fileRecord]().Fields() {
		if f.Name == "Tuple" || f.Name == "BlockSize" { // the first is the partition, and nothing reads the second
			continue
		}
		check(f.Name, func(r *entryRecord, _ *partition.Partition) {
			changeField(reflect.ValueOf(&r.File).Elem().FieldByIndex(f.Index))
		})
	}
}
