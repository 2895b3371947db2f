package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/dustin/go-humanize"

	"sinter/infra/local/sample"
	"sinter/shared/job"
)

const (
	writerInterval = 2 * time.Second
	// lambdaDeadline is the timeout in template.yaml, less the margin that a function keeps.
	lambdaDeadline = 590 * time.Second
)

type rescued struct {
	invocations
	Deleted int64
}

// benchRescue expires, removes orphans and rewrites manifests on a neglected table, while iceberg-go keeps appending to it.
func benchRescue(o options) error {
	fmt.Println("Rescue\n\n| Snapshots | metadata.json MB | Files deleted | Writer's commits | CPU s | Wall s | Peak MiB | Invocations | Longest s | Late |\n|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, snapshots := range o.sizes(20_000) {
		if err := inFolder(func(folder string) error { return rescueOnce(folder, snapshots) }); err != nil {
			return err
		}
	}
	return nil
}

func rescueOnce(folder string, snapshots int) error {
	var metadataBytes, commits int
	if _, err := measure(&metadataBytes, os.Args[0], "generate-neglected", folder, strconv.Itoa(snapshots)); err != nil {
		return err
	}
	writer := exec.Command(os.Args[0], "write", folder)
	writer.Stderr = os.Stderr
	stop, progress := must(writer.StdinPipe()), bufio.NewScanner(must(writer.StdoutPipe()))
	check(writer.Start())
	progress.Scan() // its first commit
	var r rescued
	c, err := measure(&r, os.Args[0], "rescue", folder)
	for check(stop.Close()); progress.Scan(); {
		commits++
	}
	err = errors.Join(err, writer.Wait())
	if err != nil {
		return err
	}
	if _, err := measure(nil, os.Args[0], "audit", folder, strconv.Itoa(liveFiles(snapshots)+commits+1)); err != nil {
		return err
	}
	fmt.Printf("| %s | %.0f | %s | %d | %.1f | %.1f | %.0f | %d | %.1f | %d |\n", humanize.Comma(int64(snapshots)), float64(metadataBytes)/1e6,
		humanize.Comma(r.Deleted), commits, c[0], c[1], c[2], r.Count, r.Longest.Seconds(), r.Late)
	return nil
}

// liveFiles is what the history leaves: every tenth file is replaced when its manifest is merged.
func liveFiles(snapshots int) int { return snapshots / 10 * 9 }

// generateNeglected makes a history in which each commit adds a file, every 100th and
// 10,000th merges manifests, and every fifth follows an attempt that lost. Data files are empty,
// and superseded metadata files hold only their UUID: whole ones would fill terabytes.
func generateNeglected(ctx context.Context, args []string) error {
	h, snapshots := newHistory(ctx, args[1]), must(strconv.Atoi(args[2]))
	stub := must(json.Marshal(object{"format-version": 2, "table-uuid": h.metadata["table-uuid"]}))
	var manifests, survivors [][]byte
	files := 0
	for n := 1; n <= snapshots; n++ {
		commit, location := int64(n), fmt.Sprintf("%s/data/00000-0-%s.parquet", h.root, uuidOf(n))
		h.put(location, nil)
		manifests = append(manifests, h.manifest(iceberg.EntryStatusADDED, [][]byte{h.entry(iceberg.EntryStatusADDED, location, commit)}, commit, commit))
		files++
		if n%10 > 0 {
			survivors = append(survivors, h.entry(iceberg.EntryStatusEXISTING, location, commit))
		}
		merge := func(entries [][]byte, oldest int64) {
			manifests = append(manifests[:len(manifests)-100], h.manifest(iceberg.EntryStatusEXISTING, entries, commit, oldest))
		}
		if n%100 == 0 {
			merge(survivors[len(survivors)-90:], commit-99)
			files -= 10
		}
		if n%10_000 == 0 {
			merge(survivors, commit-9_999)
			survivors = nil
		}
		if n%5 == 0 {
			h.put(fmt.Sprintf("%s/metadata/snap-%d-0-%s.avro", h.root, n, uuidOf(n)), h.listed.file(manifests))
			h.put(fmt.Sprintf("%s/metadata/%05d-%s.metadata.json", h.root, n, uuidOf(-n)), stub)
		}
		h.put(fmt.Sprintf("%s/metadata/%05d-%s.metadata.json", h.root, n, uuidOf(n)), stub)
		h.commit(manifests, files)
	}
	h.publish(ctx)
	return json.NewEncoder(os.Stdout).Encode(len(must(json.Marshal(h.metadata))))
}

// keepWriting prints a line for each commit, until its input ends.
func keepWriting(ctx context.Context, args []string) error {
	t := must(sample.OpenLake(args[1], nil)).Table(tableName)
	stopped := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(stopped)
	}()
	for tick := time.Tick(writerInterval); ; {
		check(t.Append(ctx, 1, 100))
		fmt.Println("committed")
		select {
		case <-stopped:
			return nil
		case <-tick:
		}
	}
}

func rescue(ctx context.Context, args []string) error {
	f, stop := startFunctions(ctx, openCatalog(ctx, args[1]), args[1], lambdaDeadline)
	deleted := f.do(ctx, job.Expiry).Count + f.do(ctx, job.Orphans).Count
	f.do(ctx, job.Manifests)
	stop()
	return json.NewEncoder(os.Stdout).Encode(rescued{invocations: f.invocations, Deleted: deleted})
}

// auditRescue has iceberg-go check that every snapshot is whole, and that no old file is left that none of them uses.
func auditRescue(ctx context.Context, args []string) error {
	t := must(sample.OpenLake(args[1], nil)).Table(tableName)
	if got := len(must(t.Files(ctx))); strconv.Itoa(got) != args[2] {
		return fmt.Errorf("the table has %d files, not %s", got, args[2])
	}
	loaded := must(t.Load(ctx))
	fs, used := must(loaded.FS(ctx)), map[string]bool{}
	for entry := range loaded.Metadata().PreviousFiles() {
		used[entry.MetadataFile] = true
	}
	for _, s := range loaded.Metadata().Snapshots() {
		used[s.ManifestList] = true
		for _, m := range slices.DeleteFunc(must(s.Manifests(fs)), func(m iceberg.ManifestFile) bool { return used[m.FilePath()] }) {
			used[m.FilePath()] = true
			for _, entry := range must(iceberg.ReadManifest(m, must(fs.Open(m.FilePath())), true)) {
				used[entry.DataFile().FilePath()] = true
			}
		}
	}
	for location := range used {
		must(os.Stat(localPath(location)))
	}
	for page, err := range must(openCatalog(ctx, args[1]).Storage(ctx, tableName)).List(ctx, loaded.Location()+"/", "") {
		for _, file := range must(page, err) {
			// The one large file is the generated metadata, which the writer may since have pushed out of the log.
			if !used[file.Location] && time.Since(file.Modified) > 72*time.Hour && file.Size < 1<<20 {
				return fmt.Errorf("%s was left behind", file.Location)
			}
		}
	}
	return nil
}
