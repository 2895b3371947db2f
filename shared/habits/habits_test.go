package habits_test

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/due"
	"sinter/shared/habits"
)

// history makes a table with a snapshot a minute, numbered from 1. Each step is a ref, or "-" for none, then an
// operation, then summary properties. A snapshot follows its ref, or else main. "REF at-main" only makes a branch.
func history(t *testing.T, props iceberg.Properties, steps ...string) table.Metadata {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	m, err := table.NewMetadata(schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, "s3://b/t", props)
	require.NoError(t, err)
	began := time.Now()
	for i, step := range steps {
		b, err := table.MetadataBuilderFromBase(m, "")
		require.NoError(t, err)
		words := strings.Fields(step)
		s := &table.Snapshot{
			SnapshotID: int64(i + 1), SequenceNumber: int64(i + 1), TimestampMs: began.Add(time.Duration(i) * time.Minute).UnixMilli(),
			ManifestList: "list.avro", Summary: &table.Summary{Operation: table.Operation(words[1]), Properties: iceberg.Properties{}},
		}
		for _, pair := range words[2:] {
			key, value, _ := strings.Cut(pair, "=")
			s.Summary.Properties[key] = value
		}
		for _, parent := range []*table.Snapshot{m.CurrentSnapshot(), m.SnapshotByName(words[0])} {
			if parent != nil {
				s.ParentSnapshotID = &parent.SnapshotID
			}
		}
		if words[1] == "at-main" {
			s = m.CurrentSnapshot()
		} else {
			require.NoError(t, b.AddSnapshot(s))
		}
		if words[0] != "-" {
			require.NoError(t, b.SetSnapshotRef(words[0], s.SnapshotID, table.BranchRef))
		}
		m, err = b.Build()
		require.NoError(t, err)
	}
	return m
}

func TestUnpublishedWork(t *testing.T) {
	audited := iceberg.Properties{"write.wap.enabled": "true"}
	for _, c := range []struct {
		name  string
		props iceberg.Properties
		steps []string
		found string
	}{
		{"a staged append fits on any head", audited, []string{"- append wap.id=a"}, ""},
		{"a staged overwrite needs its parent", nil, []string{"- overwrite wap.id=a"}, "the staged snapshot 2"},
		{"and is lost once main has moved", audited, []string{"- overwrite wap.id=a", "main append"}, ""},
		{"replaced partitions are not", audited, []string{"- overwrite wap.id=a replace-partitions=true", "main append"}, "the staged snapshot 2"},
		{"until they are published", audited, []string{"- overwrite wap.id=a replace-partitions=true", "main overwrite published-wap-id=a"}, ""},
		{"without an id, the table has to say so", nil, []string{"- delete"}, ""},
		{"as this one does", audited, []string{"- delete"}, "the staged snapshot 2"},
		{"sinter's own snapshot for its tag", audited, []string{"- overwrite sinter.job-id=j"}, ""},
		{"a branch that is ahead", nil, []string{"audit append", "audit append"}, `the branch "audit"`},
		{"one that has diverged", audited, []string{"audit append", "main append"}, ""},
		{"one that has nothing of its own", audited, []string{"audit at-main"}, ""},
	} {
		var found []string
		for _, work := range habits.Of(history(t, c.props, append([]string{"main append"}, c.steps...)...)).Unpublished {
			found = append(found, work.String())
		}
		require.Equal(t, c.found, strings.Join(found, ", "), c.name)
	}
}

func TestWritersAreToldFromMaintenance(t *testing.T) {
	m := history(t, nil,
		"main append added-files-size=100",
		"main overwrite added-files-size=10",
		"main overwrite added-equality-deletes=1 added-files-size=10",
		"main overwrite replace-partitions=true",
		"main delete",
		"main replace added-files-size=999",
		"main replace sinter.job-id=j added-files-size=200",
		"main overwrite sinter.job-id=k added-files-size=40 total-equality-deletes=0",
	)

	h := habits.Of(m)

	require.Equal(t, time.Minute, h.Gap)
	require.True(t, h.Overwrites)
	require.False(t, h.EqualityDeletes)
	at := func(id int64) due.Statement {
		return due.Statement{Snapshot: id, At: time.UnixMilli(m.SnapshotByID(id).TimestampMs)}
	}
	require.Equal(t, []due.Statement{at(2), at(5)}, h.Statements)
	committed, rewritten := habits.Written(m)
	require.Equal(t, [2]int64{120, 240}, [2]int64{committed, rewritten})
}

func TestOnlyACompactorThatIsNotJavaIsUnknown(t *testing.T) {
	for mark, unknown := range map[string]bool{"engine-name=other": true, "spark.app.id=a": false, "sinter.job-id=j": false} {
		require.Equal(t, unknown, habits.Of(history(t, nil, "main append", "main replace deleted-data-files=5 "+mark)).UnknownCompactor, mark)
	}
}

func TestSintersOwnOverwriteDoesNotShowThatReadersCanTakeOne(t *testing.T) {
	require.False(t, habits.Of(history(t, nil, "main append", "main overwrite sinter.job-id=j")).Overwrites)
}
