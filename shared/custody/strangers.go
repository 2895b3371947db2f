package custody

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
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
	// headBytes holds the UUID in every engine's metadata, which can run to hundreds of megabytes.
	headBytes       = 4 << 10
	concurrentReads = 16
	maxInflated     = 1 << 30
)

var uuidField = regexp.MustCompile(`"(?:table|view)-uuid"\s*:\s*"([0-9a-fA-F-]{36})"`)

// Strangers looks in a listing for metadata files that the table's history does not explain.
type Strangers struct {
	catalog catalog.Catalog
	table   *catalog.Table
	tracked map[string]bool
}

// NewStrangers returns the check for a table.
func NewStrangers(c catalog.Catalog, t *catalog.Table) *Strangers {
	s := &Strangers{catalog: c, table: t, tracked: map[string]bool{}}
	for _, location := range reach.Tracked(t) {
		s.tracked[objects.Canonical(location)] = true
	}
	return s
}

// Untracked reports whether a listed file is metadata that is neither current nor in the log.
func (s *Strangers) Untracked(file objects.Object) bool {
	return layout.IsMetadataFile(file.Location) && !s.tracked[file.Location]
}

// Ahead reports whether a file's version is beyond the next, which a commit that lost could have.
func (s *Strangers) Ahead(file objects.Object) bool {
	current := layout.MetadataVersion(s.table.MetadataLocation)
	return current >= 0 && layout.MetadataVersion(file.Location) > current+1
}

// Check reads untracked metadata files. It returns a job.Refusal if one belongs
// to another table, or shows that this one is written through another catalog.
func (s *Strangers) Check(ctx context.Context, files []objects.Object) error {
	owners := make([]string, len(files))
	readers, reading := errgroup.WithContext(ctx)
	readers.SetLimit(concurrentReads)
	for i, file := range files {
		readers.Go(func() (err error) {
			owners[i], err = ownerOf(reading, s.table.Store, file)
			return err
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
		if err := s.checkNotAhead(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (s *Strangers) checkNotAhead(ctx context.Context, file objects.Object) error {
	if !s.Ahead(file) {
		return nil
	}
	// Commits since the table was loaded must not look like damage.
	reloaded, err := s.catalog.Load(ctx, s.table.Name)
	if err != nil {
		return err
	}
	if s.table = reloaded; s.Ahead(file) {
		return job.Refusef("%s is newer than %s, which the catalog points at, so the table may be written through another catalog; "+
			"run sinter on that one, or move the newer metadata files away if they were abandoned", file.Location, reloaded.MetadataLocation)
	}
	return nil
}

// ownerOf returns the UUID in a metadata file, or "" if it has none or is gone.
func ownerOf(ctx context.Context, store objects.Store, file objects.Object) (string, error) {
	data, err := store.GetRange(ctx, file.Location, 0, min(file.Size, headBytes))
	owner := findUUID(data)
	if owner == "" && (err == nil && file.Size > headBytes || errors.Is(err, objects.ErrTooShort)) {
		data, err = store.Get(ctx, file.Location)
		owner = findUUID(data)
	}
	if errors.Is(err, objects.ErrNotFound) {
		return "", nil
	}
	return owner, err
}

func findUUID(data []byte) string {
	if r, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(r, maxInflated)) // a head ends in an error
	}
	if m := uuidField.FindSubmatch(data); m != nil {
		return string(m[1])
	}
	return ""
}
