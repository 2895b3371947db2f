package goapi

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/exp/apidiff"
)

// breaks lists what the package at path no longer offers of its recorded declarations.
func breaks(path string, recorded []byte, today types.Importer) []string {
	pkg, err := today.Import(path)
	if err != nil {
		return []string{"the package cannot be imported: " + err.Error()}
	}
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, recorded, parser.SkipObjectResolution)
	if err != nil {
		return []string{err.Error()}
	}

	var found []string
	config := types.Config{Importer: today, Error: func(err error) {
		// Unused imports and missing bodies are soft errors.
		if e, ok := errors.AsType[types.Error](err); ok && !e.Soft {
			found = append(found, e.Msg)
		}
	}}
	for home, decls := range byHome(file.Decls, pkg) {
		part := &ast.File{Name: file.Name, Decls: decls}
		released, _ := config.Check(path, fset, []*ast.File{part}, nil)
		for _, change := range apidiff.Changes(released, home).Changes {
			if change.Compatible {
				continue
			}
			if home != pkg {
				change.Message = fmt.Sprintf("%s (now in %s)", change.Message, home.Path())
			}
			found = append(found, change.Message)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// byHome groups declarations by the package that holds them today. A type that has moved out of
// pkg takes its methods along, and gets the name that it has there.
func byHome(decls []ast.Decl, pkg *types.Package) map[*types.Package][]ast.Decl {
	homes := map[*types.Package][]ast.Decl{}
	var common []ast.Decl // imports and unexported types, which any group may need
	for _, decl := range decls {
		name := definedType(decl)
		if isImport(decl) || name != nil && !name.IsExported() {
			common = append(common, decl)
			continue
		}
		home := pkg
		if moved := movedTo(pkg, name); moved != nil {
			home = moved.Pkg()
			name.Name = moved.Name()
		}
		homes[home] = append(homes[home], decl)
	}
	for home := range homes {
		homes[home] = slices.Concat(common, homes[home])
	}
	return homes
}

// movedTo returns the type in another package that name is now an alias of, or nil.
func movedTo(pkg *types.Package, name *ast.Ident) *types.TypeName {
	if name == nil {
		return nil
	}
	obj, ok := pkg.Scope().Lookup(name.Name).(*types.TypeName)
	if !ok {
		return nil
	}
	named, ok := types.Unalias(obj.Type()).(*types.Named)
	if !ok || named.Obj().Pkg() == pkg || !named.Obj().Exported() {
		return nil
	}
	return named.Obj()
}

// definedType returns the name of the type that decl defines or gives a method, or nil.
func definedType(decl ast.Decl) *ast.Ident {
	switch decl := decl.(type) {
	case *ast.GenDecl:
		if spec, ok := decl.Specs[0].(*ast.TypeSpec); ok && !spec.Assign.IsValid() {
			return spec.Name
		}
	case *ast.FuncDecl:
		if decl.Recv == nil {
			return nil
		}
		for node := range ast.Preorder(decl.Recv) {
			if name, ok := node.(*ast.Ident); ok {
				return name
			}
		}
	}
	return nil
}

func isImport(decl ast.Decl) bool {
	general, ok := decl.(*ast.GenDecl)
	return ok && general.Tok == token.IMPORT
}
