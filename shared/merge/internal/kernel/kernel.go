// Package kernel has the inner loops of the Parquet engine that gain from vector instructions: AVX2, and NEON.
//
// Each function is whole in Go. A loop in assembly takes over for as long as that is safe, checks
// every bound itself, and leaves the rest to Go. The build tag purego leaves the assembly out.
package kernel

// accelerated is a variable so that tests can compare the two ways.
var accelerated = hasVectors
