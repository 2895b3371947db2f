package orphans

import (
	"slices"
	"strings"

	"sinter/shared/layout"
)

const (
	filesPerShard = 200_000
	maxShards     = 32
)

// Shard is the part of a prefix's listing that comes after After, up to and including Until. Empty means no bound.
type Shard struct {
	Prefix string `json:"prefix"`
	After  string `json:"after,omitempty"`
	Until  string `json:"until,omitempty"`
}

// Shards covers the prefixes exactly once, in parts that hold about as many live
// files each. sample is an even sample of the table's count live files.
func Shards(own layout.Prefixes, sample []string, count int64) (shards []Shard) {
	sorted := make([]string, len(sample))
	for i, location := range sample {
		sorted[i] = layout.Listed(location)
	}
	slices.Sort(sorted)
	var cuts []string
	parts := min(int(count/filesPerShard)+1, maxShards, len(sorted))
	for i := 1; i < parts; i++ {
		cuts = append(cuts, sorted[i*len(sorted)/parts])
	}
	cuts = slices.Compact(cuts)
	for _, prefix := range own {
		after := ""
		for _, cut := range cuts {
			if strings.HasPrefix(cut, prefix) {
				shards = append(shards, Shard{Prefix: prefix, After: after, Until: cut})
				after = cut
			}
		}
		shards = append(shards, Shard{Prefix: prefix, After: after})
	}
	return shards
}
