// Package surface tests that the last release's commands, flags, JSON fields, policy keys,
// routes, template parameters and sample events are still there.
//
// Each test uses the product from outside, and writes down what it finds as facts, one a line.
// The files in testdata hold the facts that the same test found in the release. A new fact
// passes, and a missing one fails.
package surface
