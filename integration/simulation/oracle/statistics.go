package oracle

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"sinter/integration/simulation/format"
)

// onlyDescribes reports whether a commit has added statistics, and left the history as it was.
func onlyDescribes(before, after *format.Metadata) bool {
	added := slices.Concat(newAmong(before.Statistics, after.Statistics), newAmong(before.PartitionStatistics, after.PartitionStatistics))
	return len(added) > 0 && maps.Equal(before.Refs, after.Refs) && reflect.DeepEqual(before.Snapshots, after.Snapshots)
}

func newAmong(before, after []format.Statistics) []format.Statistics {
	return slices.DeleteFunc(slices.Clone(after), func(s format.Statistics) bool { return slices.Contains(before, s) })
}

// judgeDescribing requires new statistics to be true of their snapshot, and those of the other snapshots to stay.
func (o *Oracle) judgeDescribing(before, after *format.Metadata) (c Change, err error) {
	added := newAmong(before.Statistics, after.Statistics)
	for _, lost := range newAmong(after.Statistics, before.Statistics) {
		if len(added) != 1 || added[0].Snapshot != lost.Snapshot {
			return c, fmt.Errorf("snapshot %d lost its statistics", lost.Snapshot)
		}
	}
	c.Described, err = o.judgeNewPartitionStatistics(before, after)
	for _, file := range added {
		kind, sketchErr := o.judgeSketches(after, file)
		c.Described = append(c.Described, kind)
		err = errors.Join(err, sketchErr)
	}
	return c, err
}

// described returns the view of a file's snapshot, and the file. A catalog that rebases may have lost the snapshot, and the view is then nil.
func (o *Oracle) described(m *format.Metadata, file format.Statistics) (*View, []byte, error) {
	s := m.Snapshot(file.Snapshot)
	if s == nil && o.Rebases {
		return nil, nil, nil
	}
	if s == nil {
		return nil, nil, fmt.Errorf("%s describes the snapshot %d, which the table lacks", file.Path, file.Snapshot)
	}
	v, err := o.View(m, s)
	if err != nil {
		return nil, nil, err
	}
	data, err := o.read(file.Path)
	return v, data, err
}

// judgeSketches compares counts with the rows. The tables are so small that a sketch is exact, unless it says that it holds removed rows.
func (o *Oracle) judgeSketches(m *format.Metadata, file format.Statistics) (kind string, _ error) {
	v, data, err := o.described(m, file)
	if v == nil || err != nil {
		return "of an expired snapshot", err
	}
	sketches, err := format.ReadSketches(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Path, err)
	}
	kind = "exact sketches"
	for _, sketch := range sketches {
		if !slices.ContainsFunc(m.Schema().Fields, func(f format.Field) bool { return f.ID == sketch.Field }) {
			continue // it was dropped during the count, and a compaction may have left it out
		}
		distinct := map[any]bool{}
		for _, row := range v.Rows {
			distinct[m.Value(row.Values, sketch.Field)] = true
		}
		delete(distinct, nil)
		delete(distinct, "")
		if sketch.Removed > 0 {
			kind = "sketches with removed rows"
		}
		if sketch.Distinct < len(distinct) || sketch.Distinct > len(distinct) && sketch.Removed == 0 {
			return "", fmt.Errorf("%s gives column %d of snapshot %d %d distinct values, and it has %d", file.Path, sketch.Field, file.Snapshot, sketch.Distinct, len(distinct))
		}
	}
	return kind, nil
}

// judgeNewPartitionStatistics requires each new file to count the files of its snapshot.
func (o *Oracle) judgeNewPartitionStatistics(before, after *format.Metadata) (kinds []string, _ error) {
	for _, file := range newAmong(before.PartitionStatistics, after.PartitionStatistics) {
		v, data, err := o.described(after, file)
		if v == nil || err != nil {
			return nil, err
		}
		dataFiles, deleteFiles, err := format.CountPartitionFiles(data)
		if err != nil {
			return nil, fmt.Errorf("%s: it is unreadable: %w", file.Path, err)
		}
		if dataFiles != len(v.Data) || deleteFiles != len(v.Deletes) {
			return nil, fmt.Errorf("%s counts %d data and %d delete files, and snapshot %d has %d and %d",
				file.Path, dataFiles, deleteFiles, file.Snapshot, len(v.Data), len(v.Deletes))
		}
		kinds = append(kinds, "of partitions")
	}
	return kinds, nil
}
