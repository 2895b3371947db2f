package usage

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCostAddsComputeAndRequests(t *testing.T) {
	prices, err := ParsePrices(" GB-second = $0.01, writes=1, ")
	require.NoError(t, err)
	require.InDelta(t, 1+0.0008+3, prices.Cost(Usage{GBSeconds: 100, Reads: 2000, Writes: 3000}), 1e-9)
}

func TestPricesThatMakeNoSenseAreRefused(t *testing.T) {
	for _, text := range []string{"reads", "puts=1", "reads=-1", "reads=NaN", "reads=0,5"} {
		_, err := ParsePrices(text)
		require.ErrorContains(t, err, "is not a price", text)
	}
}

func TestSmallCostsKeepTheirDigits(t *testing.T) {
	for cost, want := range map[float64]string{0: "$0.00", 12.345: "$12.35", 0.5: "$0.50", 0.0123: "$0.012", 0.0000456: "$0.000046"} {
		require.Equal(t, want, Dollars(cost))
	}
}
