package catalog

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

func TestWhatIsDerivedIsSharedOnlyByLoadsOfTheSameMetadata(t *testing.T) {
	at := func(location string) table.Metadata {
		m, err := table.NewMetadata(iceberg.NewSchema(0), iceberg.UnpartitionedSpec, table.UnsortedSortOrder, location, nil)
		require.NoError(t, err)
		return m
	}
	computed := 0
	location := func(m table.Metadata) string {
		computed++
		return m.Location()
	}
	first := at("/first")
	derived := NewDerived(first)

	require.Equal(t, "/first", Derive(&Table{Metadata: first, Derived: derived}, location))
	require.Equal(t, "/first", Derive(&Table{Metadata: first, Derived: derived}, location))
	require.Equal(t, 1, computed)
	require.Equal(t, "/second", Derive(&Table{Metadata: at("/second"), Derived: derived}, location))
	require.Equal(t, "/third", Derive(&Table{Metadata: at("/third")}, location))
}
