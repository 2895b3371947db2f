package snapshot

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/deletes"
	"sinter/shared/partition"
	"sinter/shared/work"
)

// retire finds the delete files that the change leaves dead, and takes out of it the chunks that then achieve nothing.
func (c *commit) retire(ctx context.Context, h *head, ch *change) (idle []int, _ error) {
	for len(ch.chunks) > 0 {
		ch.dead = c.findDead(h, *ch)
		// Partition summaries chose the manifests so far. A delete that names no file dies only once all have been read.
		if slices.ContainsFunc(ch.dead, func(f *deletes.File) bool { return !c.wanted[f.Target] }) {
			if err := c.readData(ctx, h, func(iceberg.ManifestFile) bool { return true }); err != nil {
				return nil, err
			}
			ch.dead = c.findDead(h, *ch)
		}
		if len(ch.removed)+len(ch.dead) == 0 {
			idle, ch.chunks = append(idle, ch.chunks...), nil
			break
		}
		// Merged position deletes beside a source that stays would be planned again without end.
		dead := idsOf(ch.dead)
		i := slices.IndexFunc(ch.chunks, func(n int) bool {
			return len(c.Rewrites[n].NewDeletes) > 0 &&
				slices.ContainsFunc(c.Rewrites[n].Deletes, func(f *deletes.File) bool { return h.liveDeletes[f.ID] && !dead[f.ID] })
		})
		if i < 0 {
			break
		}
		idle, ch.chunks = append(idle, ch.chunks[i]), slices.Delete(ch.chunks, i, i+1)
	}
	return idle, nil
}

// findDead returns the delete files that reach no data file after the change, judged by the manifests that have been read.
func (c *commit) findDead(h *head, ch change) (dead []*deletes.File) {
	needed, suspected := c.needed(h, ch), idsOf(c.suspects.Files)
	for _, f := range h.deletes.Files {
		proven := suspected[f.ID] && !needed[f.ID] || ch.removed[f.Target] || c.namesOnly(f, ch.removed)
		if proven && c.specs[f.Partition.Spec].Unwritable() == "" {
			dead = append(dead, f)
		}
	}
	return dead
}

// needed returns the suspects that reach a file which stays, or an output.
func (c *commit) needed(h *head, ch change) map[deletes.ID]bool {
	// freed has, for each kept file, the deletes that it no longer needs.
	freed, withOutputs := map[string]map[deletes.ID]bool{}, partition.Set{}
	for _, n := range ch.chunks {
		rewrite := c.Rewrites[n]
		applied := idsOf(rewrite.Deletes)
		for _, input := range rewrite.Kept {
			if c.checkFile(rewrite, input, h) == "" {
				freed[input.Path] = applied
			}
		}
		for _, d := range rewrite.NewDeletes {
			if !slices.ContainsFunc(ch.added[n], func(added work.NewDelete) bool { return added.Path == d.Path }) {
				delete(freed, d.Target)
			}
		}
		if len(rewrite.Outputs) > 0 {
			withOutputs.Add(rewrite.Partition)
		}
	}
	needed := map[deletes.ID]bool{}
	for _, found := range c.known(h) {
		for f := range found.needs {
			needed[f.ID] = true
		}
		for _, file := range found.files {
			if ch.removed[file.Path] {
				continue
			}
			for _, f := range c.suspects.Reaching(file.Data) {
				needed[f.ID] = needed[f.ID] || !freed[file.Path][f.ID]
			}
		}
	}
	// No position delete can name an output, which nobody has seen yet.
	for _, f := range c.suspects.Files {
		_, inPartition := withOutputs[f.Partition.Key()]
		if f.Kind == deletes.Equality && f.Sequence > c.Base.Sequence && (inPartition || f.Global && len(withOutputs) > 0) {
			needed[f.ID] = true
		}
	}
	return needed
}
