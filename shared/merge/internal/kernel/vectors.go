//go:build (amd64 || arm64) && !purego

package kernel

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

var hasVectors = runtime.GOARCH == "arm64" || cpu.X86.HasAVX2

// bounds32Vectors takes a multiple of 8 values, and at least 8. The least and the greatest, ordered, end up among lanes.
//
//go:noescape
func bounds32Vectors(values []int32, flip int32, lanes *[16]int32)

//go:noescape
func bounds64Vectors(values []int64, flip int64, lanes *[16]int64)

// The others copy byte arrays in moves of Slack bytes. They stop at the first that is out of range or
// too near the end of a slice, and return how many they have copied.

// gatherVectors writes from offsets[0], and sets an offset for each array. There is one more offset than there are indexes.
//
//go:noescape
func gatherVectors(dst []byte, offsets []uint32, src []byte, bounds []uint32, indexes []int32) int

// stripVectors writes from offsets[0], and reads from gap bytes later. The gap is at least Slack.
//
//go:noescape
func stripVectors(data []byte, offsets []uint32, gap int) int

//go:noescape
func prefixVectors(dst, src []byte, bounds []uint32) int
