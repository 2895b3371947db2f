package custody

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"

	"sinter/shared/catalog"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/objects"
	"sinter/shared/reach"
)

const (
	// endBytes from the start hold the UUID, and from the end mostly the parent, of metadata that can run to hundreds of megabytes.
	endBytes        = 4 << 10
	concurrentReads = 16
	maxInflated     = 1 << 30
)

var (
	uuidField = regexp.MustCompile(`"(?:table|view)-uuid"\s*:\s*"([0-9a-fA-F-]{36})"`)
	// logEntry matches an entry of the metadata log, whose last is the file's parent.
	logEntry = regexp.MustCompile(`"metadata-file"\s*:\s*("(?:[^"\\]|\\.)*")`)
)

// Strangers looks in a listing for metadata files that the table's history does not explain.
type Strangers struct {
	catalog catalog.Catalog
	table   *catalog.Table
	tracked map[string]bool
	// oldest is the lowest version among the tracked files, or -1 if one has none.
	oldest int
}

// NewStrangers returns the check for a table.
func NewStrangers(c catalog.Catalog, t *catalog.Table) *Strangers {
	s := &Strangers{catalog: c, table: t, tracked: map[string]bool{}, oldest: math.MaxInt}
	for _, location := range reach.Tracked(t) {
		s.tracked[layout.Listed(location)] = true
		s.oldest = min(s.oldest, layout.MetadataVersion(location))
	}
	return s
}

// Untracked reports whether a listed file is metadata that is neither current nor in the log.
func (s *Strangers) Untracked(file objects.Object) bool {
	return layout.IsMetadataFile(file.Location) && !s.tracked[file.Location]
}

// Recent reports whether a file is too new to have merely fallen out of the metadata log.
func (s *Strangers) Recent(file objects.Object) bool {
	return s.ahead(file) || s.oldest >= 0 && layout.MetadataVersion(file.Location) > s.oldest
}

// ahead reports whether a file's version is beyond the next, which a commit that lost could have.
func (s *Strangers) ahead(file objects.Object) bool {
	current := layout.MetadataVersion(s.table.MetadataLocation)
	return current >= 0 && layout.MetadataVersion(file.Location) > current+1
}

// forks reports whether a file builds on one that the catalog never pointed at. A commit that lost does not.
func (s *Strangers) forks(parent string) bool {
	return s.oldest >= 0 && layout.MetadataVersion(parent) >= s.oldest && !s.tracked[layout.Listed(parent)]
}

// Check reads untracked metadata files. It returns a job.Refusal if one belongs
// to another table, or shows that this one is written through another catalog.
func (s *Strangers) Check(ctx context.Context, files []objects.Object) error {
	owners := make([]string, len(files))
	readers, reading := errgroup.WithContext(ctx)
	readers.SetLimit(concurrentReads)
	for i, file := range files {
		readers.Go(func() error {
			return job.Catch(func() (err error) {
				owners[i], err = ownerOf(reading, s.table.Store, file)
				return err
			})
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	for i, file := range files {
		if owners[i] == "" { // not a table's metadata, or a writer died over it
			continue
		}
		if !strings.EqualFold(owners[i], s.table.Metadata.TableUUID().String()) {
			return job.Refusef("%s belongs to another table (UUID %s), so the location is shared; "+
				"if that table was dropped, move its metadata files away, and its other files become orphans", file.Location, owners[i])
		}
		if err := s.checkLineage(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (s *Strangers) checkLineage(ctx context.Context, file objects.Object) error {
	if !s.Recent(file) {
		return nil
	}
	parent, err := parentOf(ctx, s.table.Store, file)
	if err != nil || !s.ahead(file) && !s.forks(parent) {
		return err
	}
	// Commits since the table was loaded must not look like damage.
	reloaded, err := s.catalog.Load(ctx, s.table.Name)
	if err != nil {
		return err
	}
	*s = *NewStrangers(s.catalog, reloaded)
	if s.ahead(file) || s.forks(parent) {
		return job.Refusef("%s continues a history that %s, which the catalog points at, does not have, so the table may be written through another catalog; "+
			"run sinter on that one, or move those metadata files away if they were abandoned", file.Location, reloaded.MetadataLocation)
	}
	return nil
}

// parentOf returns the metadata file that this one replaced, or "" if it names none or is gone.
func parentOf(ctx context.Context, store objects.Store, file objects.Object) (string, error) {
	return search(ctx, store, file, max(0, file.Size-endBytes), findParent)
}

func findParent(data []byte) (parent string) {
	if all := logEntry.FindAllSubmatch(inflate(data), -1); all != nil {
		_ = json.Unmarshal(all[len(all)-1][1], &parent) // what is not JSON names no parent
	}
	return parent
}

// ownerOf returns the UUID in a metadata file, or "" if it has none or is gone.
func ownerOf(ctx context.Context, store objects.Store, file objects.Object) (string, error) {
	return search(ctx, store, file, 0, findUUID)
}

func findUUID(data []byte) string {
	if m := uuidField.FindSubmatch(inflate(data)); m != nil {
		return string(m[1])
	}
	return ""
}

// search tries endBytes from offset first, and reads the whole file only if they hold no answer.
func search(ctx context.Context, store objects.Store, file objects.Object, offset int64, find func([]byte) string) (string, error) {
	var data []byte
	var err error
	// An inventory report may give no size, or an old one.
	if file.Size > endBytes {
		data, err = objects.GetRange(ctx, store, file.Location, offset, endBytes)
	}
	found := find(data)
	if found == "" && (err == nil || errors.Is(err, objects.ErrTooShort)) {
		data, err = store.Get(ctx, file.Location)
		found = find(data)
	}
	if errors.Is(err, objects.ErrNotFound) {
		return "", nil
	}
	return found, err
}

func inflate(data []byte) []byte {
	if r, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(r, maxInflated)) // a head ends in an error
	}
	return data
}
