package snapshot

import (
	"context"
	"maps"
	"slices"

	"sinter/shared/deletes"
	"sinter/shared/partition"
	"sinter/shared/work"
)

// retire finds the delete files that the change leaves dead, and takes out of it the chunks that then achieve nothing.
func (c *commit) retire(ctx context.Context, h *head, ch *change) (idle []int, _ error) {
	for len(ch.chunks) > 0 {
		ch.dead = c.findDead(h, *ch)
		// Partition summaries chose the manifests so far. Unless its one file was found, a delete dies only once all have been read.
		if slices.ContainsFunc(ch.dead, func(f *deletes.File) bool { return len(h.files[f.Target]) == 0 }) {
			if err := c.readData(ctx, h, everyManifest); err != nil {
				return nil, err
			}
			ch.dead = c.findDead(h, *ch)
		}
		retiresNothing := len(ch.removed)+len(ch.dead) == 0
		convertsNothing := c.converts() && !slices.ContainsFunc(ch.dead, isEquality)
		if retiresNothing || convertsNothing {
			idle = append(idle, ch.chunks...)
			ch.chunks = nil
			break
		}
		// Merged position deletes beside a source that stays would be planned again without end.
		dead := idsOf(ch.dead)
		i := slices.IndexFunc(ch.chunks, func(n int) bool {
			return len(c.Rewrites[n].NewDeletes) > 0 && !c.Rewrites[n].Converts &&
				slices.ContainsFunc(c.Rewrites[n].Deletes, func(f *deletes.File) bool { return h.liveDeletes[f.ID] && !dead[f.ID] })
		})
		if i < 0 {
			break
		}
		idle = append(idle, ch.chunks[i])
		ch.chunks = slices.Delete(ch.chunks, i, i+1)
	}
	return idle, nil
}

// findDead returns the delete files that reach no data file after the change, judged by the manifests that have been read.
func (c *commit) findDead(h *head, ch change) (dead []*deletes.File) {
	needed := c.needed(h, ch)
	suspected := idsOf(c.suspects.Files)
	renewed := map[string]bool{}
	for _, n := range ch.chunks {
		maps.Copy(renewed, targetsOf(ch.added[n]))
	}
	for _, f := range h.deletes.Files {
		reachesNothing := suspected[f.ID] && !needed[f.ID]
		superseded := f.Kind == deletes.Vector && renewed[f.Target]
		proven := reachesNothing || superseded || ch.removed[f.Target] || c.namesOnly(f, ch.removed)
		if proven && c.specs[f.Partition.Spec].Unwritable() == "" {
			dead = append(dead, f)
		}
	}
	return dead
}

// needed returns the suspects that reach a file which stays, or an output.
func (c *commit) needed(h *head, ch change) map[deletes.ID]bool {
	needed := map[deletes.ID]bool{}
	withOutputs := partition.Set{}
	for _, found := range c.known(h) {
		for f := range found.needs {
			needed[f.ID] = true
		}
	}
	for n, rewrite := range c.Rewrites {
		var freed map[string]bool
		if slices.Contains(ch.chunks, n) {
			freed = c.freed(rewrite, ch.added[n], h)
			if len(rewrite.Outputs) > 0 {
				withOutputs.Add(rewrite.Partition)
			}
		}
		applied := idsOf(rewrite.Deletes)
		renewed := targetsOf(ch.added[n])
		for _, input := range slices.Concat(rewrite.Inputs, rewrite.Kept) {
			if ch.removed[input.Path] {
				continue
			}
			keepsItsOwn := !freed[input.Path] || (rewrite.Converts && !renewed[input.Path])
			for _, file := range h.files[input.Path] {
				for _, f := range c.suspects.Positional(file.Data) {
					if keepsItsOwn || !applied[f.ID] {
						needed[f.ID] = true
					}
				}
			}
		}
		c.noteEquality(rewrite, h, ch, freed, needed)
	}
	// No position delete can name an output, which nobody has seen yet.
	for _, f := range c.suspects.Files {
		_, inPartition := withOutputs[f.Partition.Key()]
		everywhere := f.Global && len(withOutputs) > 0
		coversOutputs := inPartition || everywhere
		if f.Kind == deletes.Equality && f.Sequence > c.Base.Sequence && coversOutputs {
			needed[f.ID] = true
		}
	}
	return needed
}

// freed returns the paths of a valid chunk's kept files that no longer need its deletes.
func (c *commit) freed(rewrite work.Rewrite, added []work.NewDelete, h *head) map[string]bool {
	freed := map[string]bool{}
	for _, input := range rewrite.Kept {
		freed[input.Path] = c.checkFile(rewrite, input, h) == ""
	}
	renewed := targetsOf(added)
	for _, d := range rewrite.NewDeletes {
		freed[d.Target] = freed[d.Target] && renewed[d.Target]
	}
	return freed
}

func targetsOf(files []work.NewDelete) map[string]bool {
	targets := make(map[string]bool, len(files))
	for _, d := range files {
		targets[d.Target] = true
	}
	return targets
}

// noteEquality adds to needed the equality deletes that reach a file of the chunk which stays.
// Each is dropped at its first match, because there can be many thousands of both.
func (c *commit) noteEquality(rewrite work.Rewrite, h *head, ch change, freed map[string]bool, needed map[deletes.ID]bool) {
	type scope struct {
		in    partition.Key
		freed bool
	}
	staying := map[scope][]deletes.Data{}
	for _, input := range slices.Concat(rewrite.Inputs, rewrite.Kept) {
		if ch.removed[input.Path] {
			continue
		}
		for _, file := range h.files[input.Path] {
			key := scope{file.Partition, freed[input.Path]}
			staying[key] = append(staying[key], file.Data)
		}
	}
	applied := idsOf(rewrite.Deletes)
	for key, files := range staying {
		for _, f := range c.suspects.Equality(key.in) {
			resolved := key.freed && applied[f.ID]
			if !needed[f.ID] && !resolved && slices.ContainsFunc(files, f.Reaches) {
				needed[f.ID] = true
			}
		}
	}
}
