package layers

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sinter/integration/internal/source"
)

const module = "sinter/"

// product returns what each package imports, apart from its tests, by the package's folder.
func product(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	for _, pkg := range source.List(t, "../..", "./functions/...", "./infra/...", "./shared/...") {
		imports[strings.TrimPrefix(pkg.ImportPath, module)] = pkg.Imports
	}
	return imports
}

func TestImportsPointOneWay(t *testing.T) {
	for folder, imports := range product(t) {
		for _, fault := range faults(folder, imports) {
			t.Error(fault)
		}
	}
}

func TestTheTableListsEachFolderOnceAndNoneThatIsGone(t *testing.T) {
	seen := map[string]bool{}
	for _, l := range layers {
		for _, folder := range l.packages {
			assert.False(t, seen[folder], "%s is listed twice", folder)
			assert.DirExists(t, path.Join("../..", folder))
			seen[folder] = true
		}
	}
}

// faults says how the imports of the package in a folder break the rule.
func faults(folder string, imports []string) []string {
	own := layerOf(folder)
	if own < 0 {
		return []string{folder + " is in no layer; add it to the table"}
	}
	var found []string
	for _, imported := range imports {
		if why := objection(folder, own, imported); why != "" {
			found = append(found, fmt.Sprintf("%s (%s) imports %s, %s", folder, layers[own].name, strings.TrimPrefix(imported, module), why))
		}
	}
	return found
}

// objection says what is wrong with one import, or is empty.
func objection(folder string, own int, imported string) string {
	wiring := layers[own].wiring
	target, ours := strings.CutPrefix(imported, module)
	if !ours {
		if !wiring && withinAny(imported, drivers) {
			return "which only adapters and entry points may"
		}
		return ""
	}
	for importer, targets := range forbidden {
		if within(folder, importer) && withinAny(target, targets) {
			return "which is forbidden"
		}
	}
	switch other := layerOf(target); {
	case other < 0: // reported as that package's fault
		return ""
	case other < own:
		return "which is in a higher layer (" + layers[other].name + ")"
	case layers[other].name == adapters && !wiring:
		return "which is an adapter; use its interface"
	}
	return ""
}

// layerOf returns the index in layers of the package in a folder, or -1.
func layerOf(folder string) int {
	for ; folder != "."; folder = path.Dir(folder) {
		for i, l := range layers {
			if slices.Contains(l.packages, folder) {
				return i
			}
		}
	}
	return -1
}

func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func withinAny(pkg string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(pkg, folder) })
}

func TestWhatBreaksTheRule(t *testing.T) {
	for _, test := range []struct{ name, folder, imported, want string }{
		{"a handler imports an operation", "shared/handlers/new", "sinter/shared/ledger", ""},
		{"an entry point imports an adapter", "functions/new", "sinter/shared/objects/s3store", ""},
		{"an adapter imports an SDK", "shared/objects/s3store", "github.com/aws/smithy-go", ""},
		{"a task imports the types of tasks", "shared/flow/tasks/internal/new", "sinter/shared/flow/tasks/task", ""},

		{"a package is in no layer", "shared/new", "fmt", "in no layer"},
		{"a decision imports an operation", "shared/due", "sinter/shared/ledger", "higher layer (operations)"},
		{"a decision imports an adapter", "shared/due", "sinter/shared/objects/filestore", "higher layer (adapters)"},
		{"a sub-package inherits its layer", "shared/due/internal/new", "sinter/shared/merge/column", "higher layer (operations)"},
		{"an operation imports the registry", "shared/flow/jobs", "sinter/shared/flow/tasks", "higher layer (tasks)"},
		{"a task imports a handler", "shared/flow/tasks", "sinter/shared/handlers/commit", "higher layer (handlers)"},
		{"the product imports test support", "infra/sinter/cli", "sinter/infra/local/sample", "higher layer (test support)"},
		{"an operation imports an adapter", "shared/reach", "sinter/shared/objects/s3store", "use its interface"},
		{"an operation imports an SDK", "shared/reach", "github.com/aws/aws-sdk-go-v2/service/s3", "only adapters"},
		{"a handler imports a driver", "shared/handlers/sweep", "database/sql", "only adapters"},
		{"pace imports flow", "shared/pace", "sinter/shared/flow", "forbidden"},
	} {
		t.Run(test.name, func(t *testing.T) {
			found := faults(test.folder, []string{test.imported})
			if test.want == "" {
				assert.Empty(t, found)
				return
			}
			assert.Contains(t, strings.Join(found, "\n"), test.want)
		})
	}
}

// That package parses its expression definitions at every start, and oncommit runs for every commit in a bucket.
func TestOnCommitDoesNotLinkIcebergGosTablePackage(t *testing.T) {
	for _, pkg := range source.List(t, "../..", "-deps", "./functions/oncommit") {
		if strings.HasPrefix(pkg.ImportPath, module) {
			assert.NotContains(t, pkg.Imports, "github.com/apache/iceberg-go/table", pkg.ImportPath)
		}
	}
}
