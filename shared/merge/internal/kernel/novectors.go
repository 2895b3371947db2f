//go:build !(amd64 || arm64) || purego

package kernel

const hasVectors = false

const noVectors = "this build has no vector loops"

func bounds32Vectors([]int32, int32, *[16]int32)                    { panic(noVectors) }
func bounds64Vectors([]int64, int64, *[16]int64)                    { panic(noVectors) }
func gatherVectors([]byte, []uint32, []byte, []uint32, []int32) int { panic(noVectors) }
func stripVectors([]byte, []uint32, int) int                        { panic(noVectors) }
func prefixVectors(_, _ []byte, _ []uint32) int                     { panic(noVectors) }
