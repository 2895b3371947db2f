package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode  = regexp.MustCompile("``.*?``|`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryLinkResolves(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(root, "docs/*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	pages = append(pages, filepath.Join(root, "README.md"), filepath.Join(root, "shared/README.md"))

	for _, page := range pages {
		text, err := os.ReadFile(page)
		if !assert.NoError(t, err) {
			continue
		}
		for _, target := range relativeLinks(string(text)) {
			assert.NoError(t, follow(page, target), "%s links to %s", page, target)
		}
	}
}

func TestAnchorsAreThoseOfGitHub(t *testing.T) {
	page := "# Java's own `faults`\n```sh\n# a comment\n```\n## 2. [Clean-up](cleanup.md), again\n"
	require.Equal(t, []string{"javas-own-faults", "2-clean-up-again"}, anchors(page))
}

func TestCodeAndOtherSitesAreNotFollowed(t *testing.T) {
	page := "[`a`](a.md#b), ![c](c.png), [d](https://example.com), `f[T](x)`\n```go\ng[T](y)\n```\n"
	require.Equal(t, []string{"a.md#b", "c.png"}, relativeLinks(page))
}

func relativeLinks(page string) (targets []string) {
	prose := inlineCode.ReplaceAllString(fencedCode.ReplaceAllString(page, ""), "")
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		if !strings.Contains(match[1], "://") {
			targets = append(targets, match[1])
		}
	}
	return targets
}

func follow(page, target string) error {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	path := page
	if file != "" {
		path = filepath.Join(filepath.Dir(page), file)
	}
	if !hasAnchor {
		_, err := os.Stat(path)
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !slices.Contains(anchors(string(text)), anchor) {
		return fmt.Errorf("%s has no heading for #%s", path, anchor)
	}
	return nil
}

func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(fencedCode.ReplaceAllString(page, ""), -1) {
		title := strings.ToLower(link.ReplaceAllString(match[1], ""))
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-"))
	}
	return all
}
