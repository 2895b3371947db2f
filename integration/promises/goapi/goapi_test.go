package goapi

import (
	"flag"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sinter/integration/internal/source"
)

const baseline = "testdata/api.txt"

var record = flag.String("record", "", "first record the baseline from the release whose source is in this `folder`")

func TestTheReleasedAPIIsStillThere(t *testing.T) {
	if *record != "" {
		recordBaseline(t, *record)
	}
	released, err := txtar.ParseFile(baseline)
	require.NoError(t, err)
	require.NotEmpty(t, released.Files)

	_, today := load(t, "../../..")
	for _, file := range released.Files {
		for _, broken := range breaks(file.Name, file.Data, today) {
			t.Errorf("%s: %s", file.Name, broken)
		}
	}
}

func recordBaseline(t *testing.T, root string) {
	paths, release := load(t, root)
	archive := &txtar.Archive{Comment: []byte("The exported Go API of the last release. `make record-promises` writes this file.\n")}
	for _, path := range paths {
		pkg, err := release.Import(path)
		require.NoError(t, err)
		text, err := declarations(pkg)
		require.NoError(t, err, path)
		archive.Files = append(archive.Files, txtar.File{Name: path, Data: text})
	}
	require.NoError(t, os.WriteFile(baseline, txtar.Format(archive), 0o644))
}

// load returns the importable packages of the module at root, and an importer that reads the
// compiler's export data from the build cache.
func load(t *testing.T, root string) ([]string, types.Importer) {
	var importable []string
	exports := map[string]string{}
	for _, pkg := range source.List(t, root, "-export", "-deps", "./shared/...", "./infra/...") {
		exports[pkg.ImportPath] = pkg.Export
		internal := slices.Contains(strings.Split(pkg.ImportPath, "/"), "internal")
		onlyTests := pkg.Export == ""
		if !pkg.DepOnly && pkg.Name != "main" && !internal && !onlyTests {
			importable = append(importable, pkg.ImportPath)
		}
	}
	slices.Sort(importable)
	return importable, importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		if exports[path] == "" {
			return nil, fmt.Errorf("no package %s", path)
		}
		return os.Open(exports[path])
	})
}

func TestWhatBreaksAnAPI(t *testing.T) {
	const (
		file    = "type File struct { Path string; Size int64; hidden int }\n"
		method  = "func (f *File) Larger(other File) bool { return false }\n"
		open    = "func Open(path string) *File { return nil }\n"
		rest    = "const Ratio = 0.75\ntype cursor struct{ At int }\nfunc Start() cursor { return cursor{} }\n"
		user    = "import \"a\"\nfunc Use(a.File) {}\n"
		aliased = "import \"c\"\ntype File = c.File\n" + open + rest
	)
	release := module{"a": file + method + open + rest, "b": user}
	replace := func(text, from, to string) string {
		require.Contains(t, text, from)
		return strings.ReplaceAll(text, from, to)
	}

	for _, test := range []struct {
		name  string
		today module // what differs from the release
		want  string
	}{
		{"nothing changes", module{}, ""},
		{"names and fields are added", module{"a": replace(release["a"], "hidden", "Rows, hidden") + "func New() {}"}, ""},
		{"an unexported type is renamed", module{"a": replace(release["a"], "cursor", "position")}, ""},
		{"a type is renamed and leaves an alias", module{"a": replace(release["a"], "File", "Data") + "type File = Data"}, ""},
		{"a type moves and leaves an alias", module{"a": aliased, "c": file + method}, ""},
		{"a type moves under a new name", module{"a": replace(aliased, "c.File", "c.Data"), "c": replace(file+method, "File", "Data")}, ""},
		{"its users follow a moved type", module{"a": aliased, "c": file + method, "b": "import \"c\"\nfunc Use(c.File) {}"}, ""},

		{"a function is removed", module{"a": file + method + rest}, "a: Open: removed"},
		{"a signature changes", module{"a": replace(release["a"], "path string", "path string, n int")}, "a: Open: changed from"},
		{"a field is removed", module{"a": replace(release["a"], "Size int64;", "")}, "a: File.Size: removed"},
		{"a field is embedded", module{"a": replace(release["a"], "Size int64", "Stat") + "type Stat struct{ Size int64 }"}, "a: File.Size: removed"},
		{"a method is removed", module{"a": file + open + rest}, "a: (*File).Larger: removed"},
		{"a constant changes", module{"a": replace(release["a"], "0.75", "0.5")}, "a: Ratio: value changed"},
		{"a type stops being comparable", module{"a": replace(release["a"], "hidden int", "hidden []int")}, "a: File: old is comparable"},
		{"an exposed type loses a field", module{"a": replace(release["a"], "At int", "")}, "a: cursor.At: removed"},
		{"a moved type loses a field", module{"a": aliased, "c": replace(file, "Size int64;", "") + method}, "a: File.Size: removed (now in c)"},
		{"a moved type loses a method", module{"a": aliased, "c": file}, "a: (*File).Larger: removed (now in c)"},
		{"a type moves and leaves no alias", module{"a": rest, "c": file + method, "b": "import \"c\"\nfunc Use(c.File) {}"}, "a: File: removed"},
		{"a user switches to a copy of a type", module{"c": file + method, "b": "import \"c\"\nfunc Use(c.File) {}"}, "b: Use: changed from"},
		{"a package is removed", module{"b": ""}, "b: the package cannot be imported"},
	} {
		t.Run(test.name, func(t *testing.T) {
			sources := maps.Clone(release)
			maps.Copy(sources, test.today)
			before, today := release.importer(), sources.importer()

			var found []string
			for path := range release {
				pkg, err := before.Import(path)
				require.NoError(t, err)
				recorded, err := declarations(pkg)
				require.NoError(t, err)
				for _, broken := range breaks(path, recorded, today) {
					found = append(found, path+": "+broken)
				}
			}
			if test.want == "" {
				assert.Empty(t, found)
				return
			}
			assert.Contains(t, strings.Join(found, "\n"), test.want)
		})
	}
}

// module holds each package's source, without the package clause.
type module map[string]string

func (m module) importer() types.Importer {
	return &sourceImporter{sources: m, checked: map[string]*types.Package{}}
}

type sourceImporter struct {
	sources module
	checked map[string]*types.Package
}

func (s *sourceImporter) Import(path string) (*types.Package, error) {
	if pkg := s.checked[path]; pkg != nil {
		return pkg, nil
	}
	if s.sources[path] == "" {
		return nil, fmt.Errorf("no package %s", path)
	}
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, "package "+path+"\n"+s.sources[path], 0)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: s}
	pkg, err := config.Check(path, fset, []*ast.File{file}, nil)
	s.checked[path] = pkg
	return pkg, err
}
