package limits

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualListsEveryLimit(t *testing.T) {
	manual, err := os.ReadFile("../../docs/limits.md")
	require.NoError(t, err)
	for _, l := range All {
		require.Contains(t, string(manual), fmt.Sprintf("| %s%s | %s |", strings.ToUpper(l.What[:1]), l.What[1:], l.Amount()))
	}
}

func TestOnlyALargePageMayNotExpandFreely(t *testing.T) {
	require.NoError(t, CheckPage(50, freeExpansion))
	require.Equal(t, Expansion.Refusal(), CheckPage(50, freeExpansion+1))
	require.NoError(t, CheckPage(2<<20, Page.Most))
	require.Equal(t, Page.Refusal(), CheckPage(Page.Most, Page.Most+1))
}
