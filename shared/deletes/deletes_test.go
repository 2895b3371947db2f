package deletes

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"sinter/shared/partition"
)

const unpartitioned, byRegion, voided, byRegionAgain = 0, 1, 2, 3

func specOf(id int, transform iceberg.Transform) iceberg.PartitionSpec {
	return iceberg.NewPartitionSpecID(id, iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "region", Transform: transform})
}

var specs = partition.NewSpecs([]iceberg.PartitionSpec{
	iceberg.NewPartitionSpecID(unpartitioned), specOf(byRegion, iceberg.IdentityTransform{}),
	specOf(voided, iceberg.VoidTransform{}), specOf(byRegionAgain, iceberg.IdentityTransform{}),
}, schema)

var (
	schema = iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "region", Type: iceberg.PrimitiveTypes.String})
	table  = NewTable(specs, schema, nil)
)

type deleteFile struct {
	equality  bool
	spec      int
	region    any
	named     *string
	low, high string
	suffix    string
}

func (d deleteFile) at(t *testing.T, sequence *int64) iceberg.ManifestEntry {
	content := iceberg.EntryContentPosDeletes
	if d.equality {
		content = iceberg.EntryContentEqDeletes
	}
	values := map[int]any{}
	if d.spec != unpartitioned {
		values[1000] = d.region
	}
	b, err := iceberg.NewDataFileBuilder(specs[d.spec].PartitionSpec, content, "deletes"+d.suffix, iceberg.ParquetFile, values, nil, nil, 1, 1)
	require.NoError(t, err)
	if d.named != nil {
		b.ReferencedDataFile(*d.named)
	}
	b.LowerBoundValues(map[int][]byte{PathField: []byte(d.low)}).UpperBoundValues(map[int][]byte{PathField: []byte(d.high)})
	return iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(int64(1)), sequence, nil, b.Build())
}

var eu = partition.Partition{Spec: byRegion, Values: []partition.Value{append(partition.Value{1}, "eu"...)}}.Key()

func TestWhichDeletesReachADataFile(t *testing.T) {
	const path = "t/m"
	bounded := func(region, low, high string) deleteFile {
		return deleteFile{spec: byRegion, region: region, low: low, high: high}
	}
	for name, c := range map[string]struct {
		deleteFile
		applies bool
	}{
		"equality in its partition":                     {deleteFile{equality: true, spec: byRegion, region: "eu"}, true},
		"equality in another partition":                 {deleteFile{equality: true, spec: byRegion, region: "us"}, false},
		"equality under another spec":                   {deleteFile{equality: true, spec: byRegionAgain, region: "eu"}, false},
		"equality without a partition":                  {deleteFile{equality: true}, true},
		"equality under a void spec":                    {deleteFile{equality: true, spec: voided}, true},
		"positions that name it":                        {deleteFile{named: new(path)}, true},
		"positions that name another":                   {deleteFile{spec: byRegion, region: "eu", named: new("t/n")}, false},
		"positions with an empty name":                  {deleteFile{spec: byRegion, region: "eu", named: new("")}, true},
		"no bounds":                                     {bounded("eu", "", ""), true},
		"no bounds, in another partition":               {bounded("us", "", ""), false},
		"no upper bound":                                {bounded("eu", "t/z", ""), true},
		"bounds around it":                              {bounded("eu", "t/a", "t/z"), true},
		"bounds beside it":                              {bounded("eu", "t/n", "t/z"), false},
		"inverted bounds":                               {bounded("eu", "t/z", "t/n"), true},
		"bounds cut without rounding up":                {bounded("eu", "t/", "t/"), true},
		"bounds equal to it, from anywhere":             {bounded("us", path, path), true},
		"our own, for a file whose name it starts with": {deleteFile{spec: byRegion, region: "eu", low: "t/", high: "t/", suffix: MergedSuffix(1)}, false},
		"bounds equal to another file":                  {bounded("eu", "t/a.parquet", "t/a.parquet"), false},
	} {
		t.Run(name, func(t *testing.T) {
			for _, sequence := range []int64{0, 5} {
				x := NewIndex(table)
				f, err := x.Parse(c.at(t, &sequence))
				require.NoError(t, err)
				x.Add(f)
				reaches := func(sequence int64) bool {
					return len(x.Reaching(Data{Path: path, Partition: eu, Sequence: sequence})) == 1
				}
				require.Equal(t, c.applies && !c.equality, reaches(sequence), "data of the same commit")
				require.False(t, reaches(sequence+1), "newer data")
				require.Equal(t, c.applies && (sequence > 0 || !c.equality), reaches(0), "data from version 1")
			}
		})
	}
}

func TestADeleteWithoutASequenceNumberIsAnError(t *testing.T) {
	_, err := table.Parse(deleteFile{}.at(t, nil))
	require.ErrorContains(t, err, "no sequence number")
}

func TestBoundsRuleOutAnEqualityDeleteOnlyWhereTheyProveIt(t *testing.T) {
	between := func(low, high string) partition.Range {
		return partition.Range{Low: append(partition.Value{1}, low...), High: append(partition.Value{1}, high...), NoNulls: true}
	}
	withNulls := func(r partition.Range) partition.Range { r.NoNulls = false; return r }
	for name, c := range map[string]struct {
		keys, data partition.Range
		reaches    bool
	}{
		"apart":                   {between("a", "b"), between("c", "d"), false},
		"touching":                {between("a", "c"), between("c", "d"), true},
		"apart, nulls in one":     {withNulls(between("a", "b")), between("c", "d"), false},
		"apart, nulls in both":    {withNulls(between("a", "b")), withNulls(between("c", "d")), true},
		"only null keys":          {partition.Range{OnlyNulls: true}, between("c", "d"), false},
		"no metrics":              {between("a", "b"), partition.Range{}, true},
		"inverted":                {between("e", "a"), between("c", "d"), true},
		"cut without rounding up": {between("a", "c"), between("cc", "d"), true},
	} {
		f := File{ID: ID{Sequence: 1}, Kind: Equality, Keys: []int{1}, ranges: keyRanges{{1, c.keys}}}
		require.Equal(t, c.reaches, f.Reaches(Data{ranges: keyRanges{{1, c.data}}}), name)
	}
}

func TestAVectorStandsInForPositionDeletes(t *testing.T) {
	positions, vector, keys := &File{Kind: Positions}, &File{Kind: Vector}, &File{Kind: Equality}
	require.Equal(t, []*File{vector, keys}, Effective([]*File{positions, vector, keys}))
}
