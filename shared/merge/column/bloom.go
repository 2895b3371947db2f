package column

import (
	"math/bits"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/footer"
)

// Bloom asks for a bloom filter on each chunk.
type Bloom struct {
	MaxBytes int
	// FalsePositives is the share to stay under, if MaxBytes allows.
	FalsePositives float64
}

// bloomBuilder sees every value, whatever its page's encoding. It starts at
// the largest size and shrinks at the end, so it needs no count of distinct values.
type bloomBuilder struct {
	Bloom
	filter bloom.SplitBlockFilter
}

func (b *bloomBuilder) add(width int, values Values) {
	if b.filter == nil {
		// Parquet's Java reader wants a power of two.
		mostBlocks := uint(max(b.MaxBytes/bloom.BlockSize, 1))
		b.filter = make(bloom.SplitBlockFilter, 1<<(bits.Len(mostBlocks)-1))
	}
	for i := range values.Len(width) {
		b.filter.Insert(xxhash.Sum64(values.At(width, i)))
	}
}

// finish returns the header and bits as they are stored, and starts over.
func (b *bloomBuilder) finish() ([]byte, error) {
	filter := b.filter
	b.filter = nil
	for len(filter) > 1 {
		half := fold(filter)
		if falsePositives(half) > b.FalsePositives {
			break
		}
		filter = half
	}
	header, err := footer.Marshal(&format.BloomFilterHeader{
		NumBytes:    int32(len(filter) * bloom.BlockSize),
		Algorithm:   format.BloomFilterAlgorithm{Value: &format.SplitBlockAlgorithm{}},
		Hash:        format.BloomFilterHash{Value: &format.XxHash{}},
		Compression: format.BloomFilterCompression{Value: &format.BloomFilterUncompressed{}},
	})
	return append(header, filter.Bytes()...), err
}

// fold halves a filter. A hash picks its block by its high bits, so neighbours merge.
func fold(filter bloom.SplitBlockFilter) bloom.SplitBlockFilter {
	half := make(bloom.SplitBlockFilter, len(filter)/2)
	for i := range half {
		for w := range half[i] {
			half[i][w] = filter[2*i][w] | filter[2*i+1][w]
		}
	}
	return half
}

// falsePositives is the chance that a random hash finds its bit in every word of its block.
func falsePositives(filter bloom.SplitBlockFilter) float64 {
	var sum float64
	for _, block := range filter {
		chance := 1.0
		for _, word := range block {
			chance *= float64(bits.OnesCount32(uint32(word))) / 32
		}
		sum += chance
	}
	return sum / float64(len(filter))
}
