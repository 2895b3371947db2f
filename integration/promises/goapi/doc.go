// Package goapi tests that the last release's exported Go API is still there.
//
// The baseline, testdata/api.txt, is that API as Go declarations without bodies. The test
// type-checks it, and apidiff compares the result with the packages of today.
//
// By itself, apidiff refuses a type that has moved to another package and left an alias. So the
// baseline qualifies every exported type that it mentions, even within the type's own package.
// A mention then means today's type, wherever that lives, and each declaration is compared
// with the package that now holds it.
package goapi
