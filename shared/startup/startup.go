// Package startup holds the garbage collector off while packages are initialised. iceberg-go parses
// 30 MB worth of expression definitions then, and ten collections of a tiny heap add a third to that.
//
// Go initialises packages in the order of their paths, as their imports allow. iceberg-go waits for parts
// of net/http under vendor/, so this one comes first. If it did not, only the saving would be lost.
package startup

import "runtime/debug"

var gcPercent = debug.SetGCPercent(-1)

// Done lets the collector run. A program that imports this package has to call it first thing.
func Done() { debug.SetGCPercent(gcPercent) }
