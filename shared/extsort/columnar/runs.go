package columnar

import (
	"context"
	"slices"

	"sinter/shared/buffers"
	"sinter/shared/merge/column"
)

// runs are the rows that have been sorted so far, in the order in which they came. Close its store.
type runs struct {
	types      []column.Type
	frameBytes int
	store      store
	all        [][]storedFrame

	sorter keySorter
	taker  taker
	packer packer
}

// add sorts a table into a run, and clears it. One column is done before the next, so that it stays in cache.
func (r *runs) add(t *table) error {
	rows, frames := r.divide(t, r.sorter.order(t))
	whole := t.whole()
	var v column.Vector
	for c := range r.types {
		t.warm(c, whole)
		for i := range frames {
			v.Reset()
			r.taker.take(&v, t, c, rows[i])
			r.packer.pack(&frames[i], &r.types[c], &v)
		}
	}
	t.clear()
	var run []storedFrame
	for _, f := range frames {
		f.finish()
		stored, err := r.store.put(f)
		if err != nil {
			return err
		}
		run = append(run, stored)
	}
	r.all = append(r.all, run)
	return nil
}

// divide returns the rows of each frame, and those frames, empty.
func (r *runs) divide(t *table, order []ref) (rows [][]ref, frames []frame) {
	for len(order) > 0 {
		var n, weight int
		for ; n < min(len(order), MostRows) && weight < r.frameBytes; n++ {
			weight += int(t.weights[order[n].slot][order[n].row])
		}
		rows = append(rows, order[:n])
		frames = append(frames, newFrame(len(r.types), weight))
		order = order[n:]
	}
	return rows, frames
}

// open returns ways to read some runs, once.
func (r *runs) open(stored [][]storedFrame) (feeds []feed) {
	for _, frames := range stored {
		feeds = append(feeds, r.feedOf(frames))
	}
	return feeds
}

func (r *runs) feedOf(frames []storedFrame) feed {
	b := make(Batch, len(r.types))
	return func() (Batch, [][]byte, error) {
		if len(frames) == 0 {
			clear(b)
			return nil, nil, nil
		}
		f, err := r.store.take(&frames[0])
		if err != nil {
			return nil, nil, err
		}
		frames = frames[1:]
		room := buffers.Get(f.unpacked)
		f.unpack(b, r.types, room)
		return b, [][]byte{f.data, room}, nil
	}
}

// fitting returns how many runs can be open within a budget, if each is at its largest frame. The largest of all is not counted,
// because no number of passes avoids it.
func (r *runs) fitting(budget int) int {
	largest := make([]int, len(r.all))
	for i, run := range r.all {
		for _, f := range run {
			largest[i] = max(largest[i], len(f.data)+f.size+f.unpacked)
		}
	}
	slices.Sort(largest)
	slices.Reverse(largest)
	for n := 1; n < len(largest); n++ {
		budget -= largest[n]
		if budget < 0 {
			return n
		}
	}
	return len(largest)
}

// reduce merges neighbouring runs until no more than so many are left. It moves as few rows as that takes.
func (r *runs) reduce(ctx context.Context, most int) error {
	for first := 0; len(r.all) > most; first++ {
		n := min(len(r.all)-most+1, most)
		if first+n > len(r.all) {
			first = 0
		}
		joined, err := r.join(ctx, r.all[first:first+n])
		if err != nil {
			return err
		}
		r.all = slices.Replace(r.all, first, first+n, joined)
	}
	return nil
}

func (r *runs) join(ctx context.Context, some [][]storedFrame) (joined []storedFrame, _ error) {
	err := merge(r.types, r.open(some), r.frameBytes, func(b Batch, weight int) error {
		f := newFrame(len(b), weight)
		for c := range b {
			r.packer.pack(&f, &r.types[c], &b[c])
		}
		f.finish()
		stored, err := r.store.put(f)
		if err != nil {
			return err
		}
		joined = append(joined, stored)
		return ctx.Err()
	})
	return joined, err
}
