package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEventsAloneDriveCompaction(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, 25))
	require.Regexp(t, `before \(no care\) +100 `, out.String())
	require.Regexp(t, `at rest: [1-3]?\d files`, out.String())
	require.Regexp(t, `after \(sinter\) +4 `, out.String())
	require.Contains(t, out.String(), "The rows are equal: iceberg-go reads the same 25000")
}
