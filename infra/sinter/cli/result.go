package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"sinter/infra/sinter/host"
	"sinter/shared/bytesize"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
)

// Statuses of a result, beside those of a job.
const (
	statusSkipped = "skipped"
	statusDryRun  = "dry-run"
)

// result is what a one-off command did to one table.
type result struct {
	Table  names.Table `json:"table"`
	Task   job.Kind    `json:"task"`
	Status string      `json:"status"`
	Reason string      `json:"reason"`
	// Plan is the first round, whether or not it ran.
	Plan []plannedChunk `json:"plan"`
	// Before and After count the files that were replaced, and their replacements.
	Before    job.Files      `json:"before"`
	After     job.Files      `json:"after"`
	Snapshots []string       `json:"snapshots"`
	Skipped   map[string]int `json:"skipped_files"`
	Notes     []string       `json:"notes"`
	failure   error
}

type plannedChunk struct {
	Partition string `json:"partition"`
	job.Files
	ExpectedFiles int64 `json:"expected_files"`
}

func newResult(table names.Table, report host.Report, err error) result {
	first := report.First
	r := result{
		Table: table, Task: job.Compaction, Status: statusSkipped, Reason: first.Decision.Reason,
		Plan: []plannedChunk{}, Snapshots: []string{}, Notes: []string{}, Skipped: map[string]int{},
	}
	maps.Copy(r.Skipped, first.Round.Skipped)
	for _, chunk := range first.Round.Chunks {
		r.Plan = append(r.Plan, plannedChunk{chunk.PartitionPath, chunk.Before(), chunk.Sizing.Files(chunk.Before().Bytes)})
	}
	switch first.Decision.Verdict {
	case ledger.DryRun:
		r.Status = statusDryRun
	case ledger.Blocked:
		err = errors.New(r.Reason)
	case ledger.Run:
		r.Status = string(job.Succeeded)
	}
	for _, j := range report.Jobs {
		before, after := j.Committed()
		r.Before, r.After = r.Before.Plus(before), r.After.Plus(after)
		r.Snapshots, r.Notes = append(r.Snapshots, j.Snapshots...), append(r.Notes, j.Notes()...)
		if j.Status != job.Succeeded {
			r.Status = string(j.Status)
		}
	}
	switch {
	case err != nil:
		r.Status, r.Reason = string(job.Failed), err.Error()
	case r.Status == string(job.Conflict):
		err = errors.New(strings.Join(r.Notes, "\n") + "; run the command again")
	case r.Status == string(job.Partial) || r.Status == string(job.Failed):
		err = errors.New(strings.Join(r.Notes, "\n"))
	}
	if err != nil {
		if r.failure = fmt.Errorf("%s: %w", table, err); len(r.Snapshots) > 0 {
			r.Status = string(job.Partial)
		}
	}
	return r
}

// printResult leaves the cause of a failure to the command's error.
func (a *app) printResult(r result) {
	switch {
	case r.Status == statusDryRun:
		a.say("%s: dry run: %s", r.Table, r.Reason)
		var rows [][]string
		for _, chunk := range r.Plan {
			rows = append(rows, []string{cmp.Or(chunk.Partition, "(unpartitioned)"), strconv.Itoa(chunk.Count),
				bytesize.Format(chunk.Bytes), humanize.Comma(chunk.Rows), "about " + strconv.FormatInt(chunk.ExpectedFiles, 10)})
		}
		a.printTable([]string{"PARTITION", "FILES", "SIZE", "ROWS", "NEW FILES"}, rows)
	case r.Status == statusSkipped:
		a.say("%s: skipped: %s", r.Table, r.Reason)
	case len(r.Snapshots) == 0:
		a.say("%s: %s: nothing was committed", r.Table, r.Status)
	default:
		a.say("%s: %s: %s (%s) became %s (%s), %s rows, in %s %s", r.Table, r.Status,
			english.Plural(r.Before.Count, "file", ""), bytesize.Format(r.Before.Bytes),
			english.Plural(r.After.Count, "file", ""), bytesize.Format(r.After.Bytes), humanize.Comma(r.After.Rows),
			english.PluralWord(len(r.Snapshots), "snapshot", ""), strings.Join(r.Snapshots, ", "))
	}
	if r.failure == nil {
		for _, note := range r.Notes {
			a.say("  %s", note)
		}
	}
}
