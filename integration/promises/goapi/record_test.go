package goapi

import (
	"fmt"
	"go/constant"
	"go/format"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// declarations returns the exported API of pkg as a Go file without function bodies.
func declarations(pkg *types.Package) ([]byte, error) {
	w := &writer{pkg: pkg, imports: map[string]string{}}
	for _, name := range pkg.Scope().Names() {
		if obj := pkg.Scope().Lookup(name); obj.Exported() {
			w.declare(obj)
		}
	}
	// Declaring one exposed type can expose another.
	for i := 0; i < len(w.exposed); i++ {
		w.declare(pkg.Scope().Lookup(w.exposed[i]))
	}

	var file strings.Builder
	fmt.Fprintf(&file, "package %s\n", pkg.Name())
	for _, name := range slices.Sorted(maps.Keys(w.imports)) {
		fmt.Fprintf(&file, "import %s %q\n", name, w.imports[name])
	}
	return format.Source([]byte(file.String() + w.body.String()))
}

type writer struct {
	pkg     *types.Package
	body    strings.Builder
	imports map[string]string // paths by name
	exposed []string          // unexported types that the API mentions
}

func (w *writer) line(format string, args ...any) {
	fmt.Fprintf(&w.body, format+"\n", args...)
}

func (w *writer) declare(obj types.Object) {
	switch obj := obj.(type) {
	case *types.Const:
		w.declareConst(obj)
	case *types.Var:
		w.line("var %s %s", obj.Name(), w.spell(obj.Type()))
	case *types.Func:
		w.line("func %s%s", obj.Name(), w.signature(obj))
	case *types.TypeName:
		w.declareType(obj)
	}
}

func (w *writer) declareConst(c *types.Const) {
	value := c.Val().ExactString()
	basic := c.Type().Underlying().(*types.Basic)
	switch {
	case basic.Kind() == types.UntypedRune:
		r, _ := constant.Int64Val(c.Val())
		value = strconv.QuoteRune(rune(r))
	case basic.Info()&types.IsFloat != 0:
		value = fmt.Sprintf("%s.0 / %s", constant.Num(c.Val()).ExactString(), constant.Denom(c.Val()).ExactString())
	}
	if basic.Info()&types.IsUntyped != 0 {
		w.line("const %s = %s", c.Name(), value)
		return
	}
	w.line("const %s %s = %s", c.Name(), w.spell(c.Type()), value)
}

func (w *writer) declareType(obj *types.TypeName) {
	if alias, ok := obj.Type().(*types.Alias); ok {
		params, _ := w.typeParams(alias.TypeParams())
		w.line("type %s%s = %s", obj.Name(), params, w.spell(alias.Rhs()))
		return
	}
	named := obj.Type().(*types.Named)
	params, _ := w.typeParams(named.TypeParams())
	w.line("type %s%s %s", obj.Name(), params, w.definition(named.Underlying()))

	methods := slices.SortedFunc(named.Methods(), func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) })
	for _, method := range methods {
		if !method.Exported() {
			continue
		}
		_, args := w.typeParams(method.Signature().RecvTypeParams())
		receiver := obj.Name() + args
		if _, ok := method.Signature().Recv().Type().(*types.Pointer); ok {
			receiver = "*" + receiver
		}
		w.line("func (%s) %s%s", receiver, method.Name(), w.signature(method))
	}
}

// definition spells a defined type, with a line for each field or method.
func (w *writer) definition(underlying types.Type) string {
	var lines []string
	switch t := underlying.(type) {
	case *types.Struct:
		for field := range t.Fields() {
			if field.Embedded() {
				lines = append(lines, w.spell(field.Type()))
			} else if field.Exported() {
				lines = append(lines, field.Name()+" "+w.spell(field.Type()))
			}
		}
		// The fields that are left out may be what forbids ==.
		if !types.Comparable(t) {
			lines = append(lines, "_ [0]func() // not comparable")
		}
		return "struct {\n" + strings.Join(lines, "\n") + "\n}"
	case *types.Interface:
		if !t.IsMethodSet() {
			break
		}
		for method := range t.Methods() {
			lines = append(lines, method.Name()+w.signature(method))
		}
		return "interface {\n" + strings.Join(lines, "\n") + "\n}"
	}
	return w.spell(underlying)
}

// typeParams returns a list as it is declared, [K comparable, V any], and as it is used, [K, V].
func (w *writer) typeParams(list *types.TypeParamList) (declared, used string) {
	if list.Len() == 0 {
		return "", ""
	}
	var params, names []string
	for param := range list.TypeParams() {
		params = append(params, param.Obj().Name()+" "+w.spell(param.Constraint()))
		names = append(names, param.Obj().Name())
	}
	return "[" + strings.Join(params, ", ") + "]", "[" + strings.Join(names, ", ") + "]"
}

func (w *writer) signature(f *types.Func) string {
	return strings.TrimPrefix(w.spell(f.Type()), "func")
}

// The compiler names the results of a function that ranges over an iterator.
var madeUpName = regexp.MustCompile(`#rv\d+`)

// spell qualifies every exported type. The package's unexported types stay bare, and are declared too.
func (w *writer) spell(t types.Type) string {
	spelled := madeUpName.ReplaceAllString(types.TypeString(t, w.importName), "_")
	self := w.importName(w.pkg)
	unexported := regexp.MustCompile(`\b` + self + `\.[a-z_]\w*`)
	return unexported.ReplaceAllStringFunc(spelled, func(qualified string) string {
		name := strings.TrimPrefix(qualified, self+".")
		if !slices.Contains(w.exposed, name) {
			w.exposed = append(w.exposed, name)
		}
		return name
	})
}

func (w *writer) importName(pkg *types.Package) string {
	for name := pkg.Name(); ; name += "_" {
		path, taken := w.imports[name]
		declared := w.pkg.Scope().Lookup(name) != nil
		if path == pkg.Path() || !taken && !declared {
			w.imports[name] = pkg.Path()
			return name
		}
	}
}
