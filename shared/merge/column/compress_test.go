package column

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/merge/stride"
)

func TestASlowerMethodHasToEarnItsTime(t *testing.T) {
	for name, c := range map[string]struct {
		best, next                    method
		bestBytes, leastBytes, stored int
		want                          bool
	}{
		"Huffman codes save enough":                {strided, stridedHuffman, 1000, 1000, 930, true},
		"Huffman codes save too little":            {strided, stridedHuffman, 1000, 1000, 945, false},
		"a search saves enough":                    {strided, longMatches, 1000, 1000, 950, true},
		"a search saves only what its codes do":    {strided, longMatches, 1000, 945, 944, false},
		"a search saves little of a page":          {strided, shortMatches, 50, 50, 42, false},
		"the library is about as good":             {longMatches, fastSearch, 300, 300, 297, false},
		"the library is better":                    {shortMatches, fastSearch, 300, 300, 291, true},
		"a thorough search is somewhat better":     {longMatches, thoroughSearch, 300, 300, 240, false},
		"a thorough search is far better":          {longMatches, thoroughSearch, 300, 300, 200, true},
		"a thorough search halves next to nothing": {longMatches, thoroughSearch, 10, 10, 5, false},
	} {
		sofar := trial{pageBytes: 1000, best: c.best, bestBytes: c.bestBytes, leastBytes: c.leastBytes}
		require.Equal(t, c.want, sofar.prefers(c.next, c.stored), name)
	}
}

func TestTheThoroughSearchGetsItsTrialWhereItWins(t *testing.T) {
	fast, err := NewCodec("zstd", 0)
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	var page []byte
	for len(page) < 4*previewBytes {
		// Five bytes recur, which is too few for the other searches but where they come in pairs.
		page = binary.LittleEndian.AppendUint64(page, random.Uint64N(200)*0x9E3779B97F4A7C15)[:len(page)+5]
	}
	best, err := new(compressor).try(page, stride.Layout{}, fast)
	require.NoError(t, err)
	require.Equal(t, thoroughSearch, best)
}
