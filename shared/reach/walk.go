package reach

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	"sinter/shared/job"
	"sinter/shared/manifests"
	"sinter/shared/objects"
	"sinter/shared/objects/wholeread"
	"sinter/shared/prefetch"
	"sinter/shared/work"
)

const (
	listsAhead     = 16
	manifestsAhead = 32
	bytesAhead     = 32 << 20
)

// Visited is the manifests and manifest lists whose files have all been
// visited. Their fingerprints have 128 bits, because a collision would hide live files.
type Visited struct {
	Runs []Run `json:"runs,omitempty"`
	// claimed also holds what a walk has started to fetch.
	claimed map[xxh3.Uint128]struct{}
	pending []uint64
}

func (v *Visited) load(ctx context.Context, shelf work.Shelf) error {
	if v.claimed != nil {
		return nil
	}
	claimed := map[xxh3.Uint128]struct{}{}
	for _, run := range v.Runs {
		data, err := run.read(ctx, shelf)
		if err != nil {
			return err
		}
		for i := 0; i < data.len(); i += 2 {
			claimed[xxh3.Uint128{Hi: data.at(i), Lo: data.at(i + 1)}] = struct{}{}
		}
	}
	for pair := range slices.Chunk(v.pending, 2) {
		claimed[xxh3.Uint128{Hi: pair[0], Lo: pair[1]}] = struct{}{}
	}
	v.claimed = claimed
	return nil
}

// claim reports whether this is the first that is heard of a location.
func (v *Visited) claim(location string) bool {
	key := xxh3.HashString128(location)
	_, known := v.claimed[key]
	if !known {
		v.claimed[key] = struct{}{}
	}
	return !known
}

func (v *Visited) finish(location string) {
	key := xxh3.HashString128(location)
	v.pending = append(v.pending, key.Hi, key.Lo)
}

// Flush stores what was visited. Call it before the value itself is saved.
func (v *Visited) Flush(ctx context.Context, shelf work.Shelf) error {
	if len(v.pending) == 0 {
		return nil
	}
	run, err := writeRun(ctx, shelf, v.pending)
	if err == nil {
		v.Runs, v.pending = append(v.Runs, run), nil
	}
	return err
}

// File is a reachable file. Its reason is the one that it would be deleted for.
type File struct {
	job.Dead
	// Current is set for the data and delete files that were first reached from the current snapshot.
	Current bool
}

// Walker visits what roots reach, and reads each manifest once however many snapshots list it.
type Walker struct {
	Store objects.Store
	Shelf work.Shelf
	// Spent reports whether it is time to stop and save. It may be nil.
	Spent func() bool

	// marking is set if a file that the walk misses could be deleted, which is worth a second request for each list.
	marking bool
}

// item is a manifest to read or, with done set, the end of a list.
type item struct {
	manifests.Listed
	current, done bool
	data          []byte
	err           error
}

// Walk visits the files that are not yet in visited, some of them more than
// once, and reports whether it reached the end. After an error, save nothing.
func (w Walker) Walk(ctx context.Context, roots Roots, visited *Visited, visit func(File) error) (complete bool, err error) {
	if err := visited.load(ctx, w.Shelf); err != nil {
		return false, err
	}
	defer func() {
		if !complete {
			visited.claimed = nil // it holds what was fetched and not visited
		}
	}()
	leaves := slices.Clone(roots.Statistics)
	for _, location := range roots.metadata {
		leaves = append(leaves, job.Dead{Location: location, Reason: job.OldMetadata})
	}
	for _, leaf := range leaves {
		if visited.claim(leaf.Location) {
			if err := visit(File{Dead: leaf}); err != nil {
				return false, err
			}
			visited.finish(leaf.Location)
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop() // for the reads that are still under way
	room := semaphore.NewWeighted(bytesAhead)
	items := func(ctx context.Context) iter.Seq[item] { return w.items(ctx, roots, visited, room) }
	for it := range prefetch.Gated(ctx, items, manifestsAhead, func(it item) item {
		if !it.done && it.err == nil {
			it.data, it.err = w.Store.Get(ctx, it.Path)
		}
		return it
	}) {
		if err := it.visit(visit); err != nil {
			return false, err
		}
		visited.finish(it.Path)
		if room.Release(it.weight()); w.Spent != nil && w.Spent() {
			return false, nil
		}
	}
	return ctx.Err() == nil, ctx.Err()
}

func (it item) weight() int64 {
	if it.done {
		return 0
	}
	return min(max(it.Length, 0), bytesAhead)
}

func (it item) visit(visit func(File) error) (err error) {
	if it.err != nil {
		return it.err
	}
	if it.done {
		return visit(File{Dead: job.Dead{Location: it.Path, Size: it.Length, Reason: job.ExpiredList}})
	}
	unreadable := manifests.DecodePaths(it.Listed, it.data, func(path string, size int64) {
		if err == nil {
			err = visit(File{job.Dead{Location: path, Size: size, Reason: job.ExpiredContent}, it.current})
		}
	})
	switch {
	case unreadable != nil:
		return job.Refusal(unreadable.Error())
	case err != nil:
		return err
	}
	return visit(File{Dead: job.Dead{Location: it.Path, Size: int64(len(it.data)), Reason: job.ExpiredManifest}})
}

// list is the manifests of one snapshot.
type list struct {
	Snapshot
	manifests []manifests.Listed
	size      int64
	err       error
}

// items yields each new manifest, and each list after its manifests.
func (w Walker) items(ctx context.Context, roots Roots, visited *Visited, room *semaphore.Weighted) iter.Seq[item] {
	unread := slices.DeleteFunc(slices.Clone(roots.Snapshots), func(s Snapshot) bool { return s.List != "" && !visited.claim(s.List) })
	return func(yield func(item) bool) {
		totals := totals{Walker: w, roots: roots}
		for l := range prefetch.Ordered(ctx, slices.Values(unread), listsAhead, func(s Snapshot) list { return w.readList(ctx, s) }) {
			if l.err == nil {
				l.err = totals.check(ctx, l)
			}
			if l.err != nil {
				yield(item{err: l.err})
				return
			}
			for _, m := range l.manifests {
				it := item{Listed: m, current: roots.current && l.ID == roots.Snapshots[0].ID}
				if visited.claim(m.Path) && (room.Acquire(ctx, it.weight()) != nil || !yield(it)) {
					return
				}
			}
			if l.List != "" && !yield(item{Listed: manifests.Listed{Path: l.List, Length: l.size}, done: true}) {
				return
			}
		}
	}
}

func (w Walker) readList(ctx context.Context, s Snapshot) list {
	l := list{Snapshot: s}
	if s.List == "" {
		for _, path := range s.Manifests {
			l.manifests = append(l.manifests, manifests.Listed{Path: path, Live: -1, Entries: -1})
		}
		return l
	}
	store := w.Store
	if w.marking {
		store = wholeread.Store{Store: store}
	}
	data, err := store.Get(ctx, s.List)
	if l.size, l.err = int64(len(data)), err; err != nil {
		return l
	}
	if l.manifests, err = manifests.DecodeList(s.List, data); err != nil {
		l.err = job.Refusal(err.Error())
	}
	return l
}

// totals catches a manifest list that was cut at a block boundary, which reads without error.
type totals struct {
	Walker
	roots Roots
	// drift is a shortfall that comes from a wrong summary, which later snapshots inherit.
	drift [2]int64
}

// shortfall is how many data and delete files the summary counts and the list lacks.
func (l list) shortfall() [2]int64 {
	data, deletes := l.dataFiles, l.deleteFiles
	for _, m := range l.manifests {
		switch {
		case m.Entries <= 0:
			return [2]int64{}
		case m.Deletes:
			deletes -= m.Live
		default:
			data -= m.Live
		}
	}
	return [2]int64{max(data, 0), max(deletes, 0)}
}

func (t *totals) check(ctx context.Context, l list) error {
	short := l.shortfall()
	if short == [2]int64{} || short == t.drift && len(l.manifests) > 0 {
		return nil
	}
	for _, s := range t.roots.Snapshots {
		if (s.ID == l.parent || s.parent == l.ID) && len(l.manifests) > 0 {
			if neighbour := t.readList(ctx, s); neighbour.err == nil && neighbour.shortfall() == short {
				t.drift = short
				return nil
			}
		}
	}
	return job.Refusal(fmt.Sprintf("manifest list %s may be cut short: it lacks %d of the files that the summary of snapshot %d counts; "+
		"restore it from a backup, or, if it is the summary that is wrong, the table's next commit clears this",
		l.List, short[0]+short[1], l.ID))
}
