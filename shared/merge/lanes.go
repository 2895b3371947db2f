package merge

import (
	"bytes"
	"slices"
	"sort"
)

// mostLanes bounds the sorted inputs that are read side by side. Beyond fewLanes, a small input does not get its own.
const fewLanes, mostLanes = 8, 32

// sortedInput is an input whose live rows have been found in order.
type sortedInput struct {
	Input
	first, last []byte
	// number is that of its first live row.
	number int64
	// kept, unless it is nil, stays open until its turn. keptBytes are held all along, and readBytes while it is read.
	kept                 *source
	keptBytes, readBytes int64
	// small is set if reading it takes more memory than all of its rows would in the sorter.
	small bool
}

// lane is inputs whose keys do not overlap, in their order. They are read one after another.
type lane struct {
	inputs []*sortedInput
	// readBytes is the most of any input.
	readBytes int64
}

// gap returns where an input fits between the others, if it does. Two may share an end.
func (l *lane) gap(in *sortedInput) (at int, fits bool) {
	at = sort.Search(len(l.inputs), func(i int) bool { return bytes.Compare(l.inputs[i].first, in.last) >= 0 })
	return at, at == 0 || bytes.Compare(l.inputs[at-1].last, in.first) <= 0
}

// lanes are the inputs that are streamed, within some bytes of memory.
type lanes struct {
	all  []*lane
	room int64
}

// find returns the lane that would take an input, or nil. That may be a new one.
func (l *lanes) find(in *sortedInput) *lane {
	for _, candidate := range l.all {
		if _, fits := candidate.gap(in); fits && candidate.growth(in) <= l.room {
			return candidate
		}
	}
	most := mostLanes
	if in.small {
		most = fewLanes
	}
	if fresh := new(lane); len(l.all) < most && fresh.growth(in) <= l.room {
		return fresh
	}
	return nil
}

// growth is the memory that an input would add.
func (l *lane) growth(in *sortedInput) int64 {
	return in.keptBytes + int64(len(in.first)+len(in.last)) + max(in.readBytes-l.readBytes, 0)
}

// add reports whether there was room for an input.
func (l *lanes) add(in *sortedInput) bool {
	to := l.find(in)
	if to == nil {
		return false
	}
	if len(to.inputs) == 0 {
		l.all = append(l.all, to)
	}
	l.room -= to.growth(in)
	at, _ := to.gap(in)
	to.inputs = slices.Insert(to.inputs, at, in)
	to.readBytes = max(to.readBytes, in.readBytes)
	return true
}
