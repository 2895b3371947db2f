package metrics

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEmbeddedFormat(t *testing.T) {
	var out bytes.Buffer
	Embedded(&out, "prod").Record(About{"table": "a.`b\n`"}, Values{BytesDeleted: 7})
	require.Equal(t, 1, bytes.Count(out.Bytes(), []byte("\n")))
	require.JSONEq(t, `{"Stack": "prod", "table": "a.`+"`b\\n`"+`", "BytesDeleted": 7, "_aws": {"Timestamp": 0, "CloudWatchMetrics":
		[{"Namespace": "sinter", "Dimensions": [["Stack"]], "Metrics": [{"Name": "BytesDeleted", "Unit": "Bytes"}]}]}}`,
		regexp.MustCompile(`\d{13}`).ReplaceAllString(out.String(), "0"))
}

func TestEveryMetricIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../../docs/monitoring.md")
	require.NoError(t, err)
	for _, m := range All {
		require.Contains(t, string(doc), "| `"+m.Name+"` | `"+m.Series)
	}
}
