package policy

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheReferenceHasEveryKeyWithItsDefault(t *testing.T) {
	doc, err := os.ReadFile("../../docs/policy.md")
	require.NoError(t, err)
	documented, defined := map[string]string{}, map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\| `([^`]+)` \\|").FindAllStringSubmatch(string(doc), -1) {
		documented[strings.NewReplacer("W.", advancePrefix, "L.", lifecyclePrefix).Replace(row[1])] = row[2]
	}
	for _, d := range Definitions {
		defined[string(d.Key)] = d.Default
		require.Contains(t, Groups, d.Help().Group, d.Key)
		for _, choice := range append(d.Choices(), d.Default) {
			canonical, err := d.Canonical(choice)
			require.NoError(t, err)
			require.Equal(t, choice, canonical)
		}
	}
	require.Equal(t, defined, documented)
}
