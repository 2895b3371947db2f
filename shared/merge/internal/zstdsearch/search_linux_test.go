package zstdsearch

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// The search checks no bounds, so here the memory on both sides of a page cannot be read.
func TestNothingOutsideThePageIsRead(t *testing.T) {
	size := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 3*size, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	require.NoError(t, err)
	defer func() { require.NoError(t, syscall.Munmap(memory)) }()
	readable := memory[size : 2*size]
	require.NoError(t, syscall.Mprotect(readable, syscall.PROT_READ|syscall.PROT_WRITE))

	var e Encoder
	for seed := range 1000 {
		page := repetitive(uint64(seed), seed%200)
		for _, placed := range [][]byte{readable[:len(page)], readable[size-len(page):]} {
			copy(placed, page)
			requireRoundTrip(t, &e, placed, seed%30)
		}
	}
}
