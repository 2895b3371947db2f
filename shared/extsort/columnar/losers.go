package columnar

import (
	"math"
	"math/bits"
)

// head is the first two words of a run's next key.
type head struct {
	high, low uint64
	run       uint64
}

// ended takes the place of both words once a run has no more rows. No key has it.
const ended = math.MaxUint64

// isPartial reports whether the key has more bytes than the head.
func (h head) isPartial() bool { return uint8(h.low) == goesOn }

// losers is a tournament tree, which finds the least head with one comparison for each of its levels.
// Of equal keys, that of the earlier run wins.
type losers struct {
	// nodes has the winner, and then the loser of each match. Run r enters at node (r+len(nodes))/2.
	nodes []head
	// compare orders the whole keys of two runs.
	compare func(a, b int) int
}

func newLosers(heads []head, compare func(a, b int) int) *losers {
	l := &losers{nodes: make([]head, len(heads)), compare: compare}
	var play func(node int) head
	play = func(node int) head {
		if node >= len(heads) {
			return heads[node-len(heads)]
		}
		winner, loser := play(2*node), play(2*node+1)
		if l.beats(loser, winner) {
			winner, loser = loser, winner
		}
		l.nodes[node] = loser
		return winner
	}
	l.nodes[0] = play(1)
	return l
}

func (l *losers) winner() head { return l.nodes[0] }

func (l *losers) beats(a, b head) bool {
	switch {
	case a.high != b.high:
		return a.high < b.high
	case a.low != b.low:
		return a.low < b.low
	case a.isPartial():
		if order := l.compare(int(a.run), int(b.run)); order != 0 {
			return order < 0
		}
	}
	return a.run < b.run
}

// replace takes the next head of the winner's run. It exchanges heads by a mask, because a branch would be mispredicted half of the time.
func (l *losers) replace(next head) {
	nodes := l.nodes
	if next == nodes[0] && !next.isPartial() {
		return
	}
	for n := (next.run + uint64(len(nodes))) / 2; n > 0; n /= 2 {
		other := &nodes[n]
		high, low, run := other.high^next.high, other.low^next.low, other.run^next.run
		_, wins := bits.Sub64(other.run, next.run, 0)
		_, wins = bits.Sub64(other.low, next.low, wins)
		_, wins = bits.Sub64(other.high, next.high, wins)
		prefixesTieAndGoOn := high|low|uint64(uint8(next.low)^goesOn) == 0
		if prefixesTieAndGoOn {
			wins = uint64(oneIf(l.beats(*other, next)))
		}
		high &= -wins
		low &= -wins
		run &= -wins
		*other = head{other.high ^ high, other.low ^ low, other.run ^ run}
		next = head{next.high ^ high, next.low ^ low, next.run ^ run}
	}
	nodes[0] = next
}
