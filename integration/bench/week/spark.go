package main

import (
	"context"
	"time"

	"github.com/apache/iceberg-go"

	"sinter/shared/binpack"
	"sinter/shared/job"
	"sinter/shared/planner"
	"sinter/shared/policy"
	"sinter/shared/rewrite"
	"sinter/shared/snapshot"
	"sinter/shared/sortkey"
	"sinter/shared/work"
)

// spark chooses files by the defaults of Spark's rewrite_data_files, and has sinter's engine rewrite them. It takes no time.
type spark struct {
	ctx     context.Context
	view    view
	figures *figures
}

// start has it run an hour after the first commit, and so in the same phase of a MERGE's cycle every time, but for failures.
func (s spark) start() {
	s.view.clock.every(time.Hour+90*time.Second, time.Hour, s.rewriteDataFiles)
}

func (s spark) rewriteDataFiles() error {
	t, _ := s.view.Load(s.ctx, name)
	options, err := defaultOptions(map[string]string{"rewrite-all": "true"})
	if err != nil {
		return err
	}
	chosen := choose(s.view.head, options)
	request := planner.Request{Options: options, SetAside: func(path string) string {
		if chosen[path] {
			return ""
		}
		return "that Spark leaves"
	}}
	if order := t.Metadata.Properties()[string(policy.SortOrder)]; order != "" {
		request.Order, err = sortkey.Choose(t.Metadata, order, false, false)
		if err != nil {
			return err
		}
	}
	round, err := planner.Plan(s.ctx, t, request)
	if err != nil || len(round.Chunks) == 0 {
		return err
	}
	now := s.view.clock.now
	replace := snapshot.Replace{ID: now.Unix(), Table: name, Job: "spark", Base: round.Base, Rewrites: map[int]work.Rewrite{}, NotAfter: now.Add(time.Hour)}
	for n, plan := range round.Chunks {
		outcome, err := rewrite.Runner{Store: t.Store, Name: job.NewOwner()}.Run(s.ctx, plan)
		if err != nil {
			return err
		}
		replace.Rewrites[n] = outcome.Rewrite
	}
	_, err = snapshot.Producer{Catalog: s.view, Now: func() time.Time { return now }}.Commit(s.ctx, replace)
	return err
}

// choose takes the files of the wrong size or with 30% of their rows deleted by position,
// where a partition has five of them, more than the target size, or one of the latter.
func choose(h *head, o binpack.Options) map[string]bool {
	type group struct {
		paths  []string
		bytes  int64
		urgent bool
	}
	groups := map[any]*group{}
	positionDeletes := h.positionDeletes()
	for entry := range h.files(iceberg.EntryContentData) {
		file := entry.DataFile()
		var deleted int64
		for _, d := range positionDeletes[file.FilePath()] {
			deleted += d.DataFile().Count()
		}
		urgent := float64(deleted) >= o.DeleteRatio*float64(file.Count()) || file.FileSizeBytes() > o.Max
		if !urgent && file.FileSizeBytes() >= o.MinFileSize {
			continue
		}
		key := file.Partition()[dayField]
		if groups[key] == nil {
			groups[key] = &group{}
		}
		g := groups[key]
		g.paths = append(g.paths, file.FilePath())
		g.bytes += file.FileSizeBytes()
		g.urgent = g.urgent || urgent
	}
	chosen := map[string]bool{}
	for _, g := range groups {
		for _, path := range g.paths {
			chosen[path] = g.urgent || len(g.paths) >= o.MinInputFiles || (len(g.paths) > 1 && g.bytes > o.Target)
		}
	}
	return chosen
}
