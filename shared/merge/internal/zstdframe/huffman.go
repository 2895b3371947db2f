package zstdframe

import (
	"slices"
)

const (
	mostCodeBits = 11
	// A description starts with the size of its compressed weights, or with plainWeights plus the number of plain ones.
	plainWeights     = 127
	mostPlainWeights = 128
	mostWeightsLog   = 6
)

// huffmanCode has each byte's code in the top bits of a word, and its length in the lowest byte.
type huffmanCode [256]uint64

// codeLengths returns the lengths of a complete prefix code for counts of two or more symbols.
func codeLengths(counts []uint32) (lengths [256]uint8) {
	leaves := make([]uint32, 0, 256)
	for symbol, count := range counts {
		if count > 0 {
			leaves = append(leaves, count<<8|uint32(symbol))
		}
	}
	slices.Sort(leaves)
	perLength := treeDepths(leaves)
	// A code that is too long and its sibling give way to their parent. The spare one shares the place of a shorter code.
	for length := len(perLength) - 1; length > mostCodeBits; length-- {
		for perLength[length] > 0 {
			shorter := length - 2
			for perLength[shorter] == 0 {
				shorter--
			}
			perLength[length] -= 2
			perLength[length-1]++
			perLength[shorter]--
			perLength[shorter+1] += 2
		}
	}
	for length := mostCodeBits; length > 0; length-- {
		for _, leaf := range leaves[:perLength[length]] {
			lengths[uint8(leaf)] = uint8(length)
		}
		leaves = leaves[perLength[length]:]
	}
	return lengths
}

// treeDepths counts the leaves at each depth of Huffman's tree. They are sorted, and have their counts above the lowest byte.
// A block has too few bytes for a depth of 32.
func treeDepths(leaves []uint32) (perDepth [32]int) {
	var counts [2 * 256]uint32
	var parents, depths [2 * 256]uint16
	for i, leaf := range leaves {
		counts[i] = leaf >> 8
	}
	// Inner nodes come about in rising order too, so the least node is the first of one kind or the other.
	n := len(leaves)
	root := 2*n - 2
	leaf, inner := 0, n
	for parent := n; parent <= root; parent++ {
		for range 2 {
			child := inner
			if leaf < n && (inner == parent || counts[leaf] <= counts[inner]) {
				child = leaf
				leaf++
			} else {
				inner++
			}
			counts[parent] += counts[child]
			parents[child] = uint16(parent)
		}
	}
	for node := root - 1; node >= 0; node-- {
		depths[node] = depths[parents[node]] + 1
	}
	for _, depth := range depths[:n] {
		perDepth[depth]++
	}
	return perDepth
}

// assign gives out the codes as a decoder does: the longest first, and then by symbol.
func (c *huffmanCode) assign(lengths []uint8) {
	var next [mostCodeBits + 1]uint64
	for _, length := range lengths {
		if length > 0 {
			next[length-1] += 1 << (64 - length)
		}
	}
	for length := mostCodeBits - 1; length > 0; length-- {
		next[length] += next[length+1]
	}
	for symbol, length := range lengths {
		c[symbol] = next[length] | uint64(length)
		next[length] += 1 << (64 - length)
	}
}

// appendLengths describes a code by its weights, or fails if the format has no way to.
func appendLengths(dst []byte, lengths []uint8) (_ []byte, ok bool) {
	longest := slices.Max(lengths)
	var buffer [256]uint8
	weights := buffer[:len(lengths)-1] // a decoder infers the last
	for symbol := range weights {
		if lengths[symbol] > 0 {
			weights[symbol] = longest + 1 - lengths[symbol]
		}
	}
	start := len(dst)
	dst, ok = appendWeights(append(dst, 0), weights)
	size := len(dst) - start - 1
	// Besides saving bytes, this keeps out compressed lists of under six weights, which Trino's decoder would misread.
	if ok && size <= plainWeights && (size < len(weights)/2 || len(weights) > mostPlainWeights) {
		dst[start] = byte(size)
		return dst, true
	}
	dst = append(dst[:start], byte(plainWeights+len(weights)))
	for i := 0; i < len(weights); i += 2 {
		dst = append(dst, buffer[i]<<4|buffer[i+1])
	}
	return dst, len(weights) <= mostPlainWeights
}

// appendWeights compresses weights, unless all are the same. Two states take turns.
func appendWeights(dst, weights []byte) (_ []byte, ok bool) {
	var all histogram
	for _, weight := range weights {
		all[weight]++
	}
	counts, distinct := used(all[:])
	if distinct < 2 {
		return dst, false
	}
	var table fseTable
	dst = table.build(dst, counts, len(weights), mostWeightsLog)
	out, at := withRoom(dst, len(weights)*mostWeightsLog)
	var p pending
	var states [2]uint64
	for i, weight := range slices.Backward(weights) {
		if i >= len(weights)-2 {
			states[i%2] = table.start(weight)
			continue
		}
		p, states[i%2] = table.encode(p, states[i%2], weight)
		p, at = p.flush(out, at)
	}
	return table.finish(table.finish(p, states[1]), states[0]).end(out, at), true
}

// appendStream adds the codes of data, from the last to the first.
func (c *huffmanCode) appendStream(dst, data []byte) []byte {
	out, at := withRoom(dst, len(data)*mostCodeBits)
	var p pending
	i := len(data)
	for ; i >= 8; i -= 8 {
		eight := (*[8]byte)(data[i-8 : i])
		late := c.add(c.add(c.add(c.add(pending{}, eight[7]), eight[6]), eight[5]), eight[4])
		early := c.add(c.add(c.add(c.add(pending{}, eight[3]), eight[2]), eight[1]), eight[0])
		p = p.addTop(late.word, late.count)
		if uint8(p.count+early.count) > mostPending {
			p, at = p.flush(out, at)
		}
		p, at = p.addTop(early.word, early.count).flush(out, at)
	}
	for ; i > 0; i-- {
		p, at = c.add(p, data[i-1]).flush(out, at)
	}
	return p.end(out, at)
}

func (c *huffmanCode) add(p pending, symbol byte) pending { return p.addTop(c[symbol], c[symbol]) }
