package zstdframe

import "math/bits"

const (
	leastTableLog = 5
	mostTableLog  = 9
	// mostSymbols is above the largest code of any length, offset or weight.
	mostSymbols = 64
)

// histogram counts the uses of each symbol.
type histogram [mostSymbols]uint32

// used cuts off the unused symbols at the end, and counts the used ones.
func used(counts []uint32) (_ []uint32, distinct int) {
	end := 0
	for symbol, count := range counts {
		if count > 0 {
			end = symbol + 1
			distinct++
		}
	}
	return counts[:end], distinct
}

// fseTable encodes symbols by finite state entropy. A state is the decoder's, plus the size of the table.
type fseTable struct {
	log int
	// states has those of each symbol in turn, in rising order.
	states [1 << mostTableLog]uint16
	// sheds, added to a state, has above its 16th bit how many bits the state sheds for a symbol.
	sheds [256]uint32
	// index, added to what is left of the state, is where the next is in states.
	index [256]uint32
	// first is each symbol's lowest state, on leaving which a decoder reads the most bits.
	first [mostSymbols]uint16
}

// encode moves to a state that stands for symbol, and adds the bits that lead a decoder back.
func (t *fseTable) encode(p pending, state uint64, symbol uint8) (pending, uint64) {
	n := uint64((uint32(state) + t.sheds[symbol]) >> 16)
	turned := bits.RotateLeft64(state, -int(n))
	return p.addTop(turned, n), uint64(t.states[(uint32(turned)+t.index[symbol])%(1<<mostTableLog)])
}

// start returns the state for the symbol that is decoded last.
func (t *fseTable) start(symbol uint8) uint64 { return uint64(t.first[symbol]) }

// finish adds the state that a decoder starts in.
func (t *fseTable) finish(p pending, state uint64) pending {
	return p.add(state-1<<t.log, uint64(t.log))
}

// build fits the table to counts of two or more symbols, which add up to total, and appends its description.
func (t *fseTable) build(dst []byte, counts []uint32, total, mostLog int) []byte {
	_, distinct := used(counts)
	t.log = min(max(bits.Len(uint(total))-2, bits.Len(uint(distinct))+1, leastTableLog), mostLog)
	var buffer histogram
	shares := buffer[:len(counts)]
	normalize(shares, counts, total, 1<<t.log)
	t.spread(shares)
	return appendShares(dst, shares, t.log)
}

// normalize divides size states among the symbols by their counts. Each that is used gets at least one.
func normalize(shares, counts []uint32, total, size int) {
	left := size
	for symbol, count := range counts {
		if count > 0 {
			shares[symbol] = uint32(max((int(count)*size+total/2)/total, 1))
			left -= int(shares[symbol])
		}
	}
	// What rounding left over goes where it saves most, and what it overspent is taken where that costs least.
	for ; left > 0; left-- {
		best := 0
		for symbol, count := range counts {
			if count*(2*shares[best]+1) > counts[best]*(2*shares[symbol]+1) {
				best = symbol
			}
		}
		shares[best]++
	}
	for ; left < 0; left++ {
		best := -1
		for symbol, count := range counts {
			if shares[symbol] > 1 && (best < 0 || count*(2*shares[best]-1) < counts[best]*(2*shares[symbol]-1)) {
				best = symbol
			}
		}
		shares[best]--
	}
}

// spread deals out the states as a decoder does.
func (t *fseTable) spread(shares []uint32) {
	size := 1 << t.log
	step := size/2 + size/8 + 3
	var owners [1 << mostTableLog]uint8
	var starts [mostSymbols]uint16
	at, dealt := 0, uint16(0)
	for symbol, share := range shares {
		starts[symbol] = dealt
		dealt += uint16(share)
		for range share {
			owners[at] = uint8(symbol)
			at = (at + step) & (size - 1)
		}
	}
	next := starts
	for state, symbol := range owners[:size] {
		t.states[next[symbol]] = uint16(size + state)
		next[symbol]++
	}
	for symbol, share := range shares {
		if share == 0 {
			continue
		}
		// A state sheds bits until it is below twice the share: this many, or one fewer.
		most := t.log + 1 - bits.Len32(share)
		t.sheds[symbol] = uint32(most)<<16 - share<<most
		t.index[symbol] = uint32(starts[symbol]) - share
		t.first[symbol] = t.states[starts[symbol]]
	}
}

// only makes a table for one symbol, which takes no bits.
func (t *fseTable) only(symbol int) {
	t.log = 0
	t.spread(append(make([]uint32, symbol, mostSymbols), 1))
}

// appendShares describes a table. Each share takes only the bits that the states still left call for.
func appendShares(dst []byte, shares []uint32, log int) []byte {
	out, at := withRoom(dst, len(shares)*(mostTableLog+3))
	p := pending{}.add(uint64(log-leastTableLog), 4)
	left := uint64(1) << log
	for symbol := 0; symbol < len(shares); {
		share := uint64(shares[symbol])
		symbol++
		value, n := share+1, uint64(bits.Len64(left+1))
		short := 1<<n - 1 - (left + 1) // so many values take one bit fewer
		switch {
		case value < short:
			p = p.add(value, n-1)
		case value < 1<<(n-1):
			p = p.add(value, n)
		default:
			p = p.add(value+short, n)
		}
		left -= share
		// After an unused symbol, two bits count those that follow. If that is three, another count follows.
		for more := share == 0; more; {
			zeros := uint64(0)
			for ; zeros < 3 && shares[symbol] == 0; symbol++ {
				zeros++
			}
			p, at = p.add(zeros, 2).flush(out, at)
			more = zeros == 3
		}
		p, at = p.flush(out, at)
	}
	return p.pad(out, at)
}
