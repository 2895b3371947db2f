package notification

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEverySampleEventGivesItsHint(t *testing.T) {
	samples, err := filepath.Glob("../../events/oncommit-*.json")
	require.NoError(t, err)
	require.Len(t, samples, 7)
	for _, sample := range samples {
		payload, err := os.ReadFile(sample)
		require.NoError(t, err)
		want := Hint{Folders: []string{"s3://warehouse/sales.db/orders/metadata"}}
		if strings.Contains(sample, "glue") {
			want = Hint{Table: "sales.orders"}
		}
		hints, err := Parse(payload)
		require.NoError(t, err, sample)
		require.Equal(t, []Hint{want}, hints, sample)
	}
}

func s3Record(name, key string) string {
	return `{"eventName":"` + name + `","s3":{"bucket":{"name":"b"},"object":{"key":"` + key + `"}}}`
}

func records(list ...string) []byte { return []byte(`{"Records":[` + strings.Join(list, ",") + `]}`) }

func TestKeysAreDecodedExactlyOnce(t *testing.T) {
	hints, err := Parse(records(s3Record("s3:ObjectCreated:Put", "db%2Fmy+t%2B%C3%A9%2520%2Fmetadata%2F1.gz.metadata.json")))
	require.NoError(t, err)
	require.Equal(t, []Hint{{Folders: []string{"s3://b/db/my t+é%20/metadata"}}}, hints)

	hints, err = Parse([]byte(`{"source":"aws.s3","detail-type":"Object Created",
		"detail":{"bucket":{"name":"b"},"object":{"key":"a+b/v1.metadata.json.gz"}}}`))
	require.NoError(t, err)
	require.Equal(t, []Hint{{Folders: []string{"s3://b/a+b", "s3://b/a b"}}}, hints)
}

func TestEventsThatAreNoCommitGiveNothing(t *testing.T) {
	for _, payload := range [][]byte{
		[]byte(`{"Service":"Amazon S3","Event":"s3:TestEvent"}`),
		records(s3Record("ObjectCreated:Put", "t/data/1.parquet")),
		records(s3Record("ObjectRemoved:Delete", "t/metadata/1.metadata.json")),
	} {
		hints, err := Parse(payload)
		require.NoError(t, err)
		require.Empty(t, hints)
	}
}

func TestABadRecordIsNamedAndSparesTheOthers(t *testing.T) {
	good := s3Record("ObjectCreated:Put", "t/metadata/1.metadata.json")
	hints, err := Parse(records(good, s3Record("ObjectCreated:Put", "%zz"), good))
	require.ErrorIs(t, err, ErrMalformed)
	require.ErrorContains(t, err, `record 2: the key "%zz"`)
	require.Len(t, hints, 1)
}

func TestMalformedPayloads(t *testing.T) {
	for _, payload := range []string{"", "{", "null", "[]", "{}", `{"Records":3}`, `{"Records":[{}]}`, `{"Records":[{"body":"x"}]}`,
		`{"source":"aws.s3","detail-type":"Object Created","detail":{}}`,
		`{"source":"aws.glue","detail-type":"Glue Data Catalog Table State Change"}`} {
		_, err := Parse([]byte(payload))
		require.ErrorIs(t, err, ErrMalformed, payload)
	}
}
