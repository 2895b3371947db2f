package oracle

import (
	"fmt"
	"slices"

	"sinter/integration/simulation/format"
)

// View is what a query finds in a snapshot.
type View struct {
	Manifests []Manifest
	// Data and Deletes are the live entries.
	Data, Deletes []*format.Entry
	// Rows are those that no delete removes, and Gone those that one does.
	Rows, Gone []Row
	// Files are all that the snapshot needs.
	Files []string
}

// Manifest is a manifest with its entries.
type Manifest struct {
	format.Manifest
	Entries []*format.Entry
}

// Row is a row and its place.
type Row struct {
	format.Values
	File     *format.Entry
	Position int64
	// ByPosition is set if a position delete or a vector names it.
	ByPosition bool
}

// Lineage returns the row's id and the sequence number of its last update, or None if it has no id.
func (r Row) Lineage() (id, updated int64) {
	if r.File.FirstRowID == format.None {
		return format.None, format.None
	}
	id, updated = r.File.FirstRowID+r.Position, r.File.Sequence
	if stored, ok := r.Values[format.RowIDField].(int64); ok {
		id = stored
	}
	if stored, ok := r.Values[format.UpdatedField].(int64); ok {
		updated = stored
	}
	return id, updated
}

// Reader reads snapshots. No file may ever change, so it decodes each once.
type Reader struct {
	read      func(location string) ([]byte, error)
	views     map[string]*View
	manifests map[place][]*format.Entry
	contents  map[place][]format.Values
}

// place is a file, with the offset of a vector or the first row id that a manifest is read under.
type place struct {
	path string
	at   int64
}

// View reads a snapshot. That of nil is empty.
func (r *Reader) View(m *format.Metadata, s *format.Snapshot) (*View, error) {
	if s == nil {
		return &View{}, nil
	}
	if v := r.views[s.List]; v != nil {
		return v, nil
	}
	data, err := r.read(s.List)
	if err != nil {
		return nil, err
	}
	list, err := format.ReadList(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.List, err)
	}
	v := &View{Files: []string{s.List}}
	for _, listed := range list {
		entries, err := r.entries(m, listed)
		if err == nil {
			err = auditListing(listed, entries)
		}
		if err != nil {
			return nil, fmt.Errorf("manifest %s: %w", listed.Path, err)
		}
		v.add(Manifest{listed, entries})
	}
	for _, file := range v.Data {
		r.scan(m, v, file)
	}
	r.views[s.List] = v
	return v, auditView(s, v)
}

func (v *View) add(m Manifest) {
	v.Manifests, v.Files = append(v.Manifests, m), append(v.Files, m.Path)
	for _, e := range m.Entries {
		switch {
		case e.Status == format.Deleted:
			continue
		case e.Content == format.Data:
			v.Data = append(v.Data, e)
		default:
			v.Deletes = append(v.Deletes, e)
		}
		v.Files = append(v.Files, e.Path)
	}
}

func (r *Reader) entries(m *format.Metadata, listed format.Manifest) ([]*format.Entry, error) {
	key := place{listed.Path, listed.FirstRowID}
	if entries, known := r.manifests[key]; known {
		return entries, nil
	}
	data, err := r.read(listed.Path)
	if err != nil {
		return nil, err
	}
	if int64(len(data)) != listed.Length {
		return nil, fmt.Errorf("it has %d bytes, and the list says %d", len(data), listed.Length)
	}
	entries, err := format.ReadManifest(data, listed, m.Spec(listed.Spec))
	for _, e := range entries {
		if e.Status == format.Deleted {
			continue
		}
		if err := r.load(m, e); err != nil {
			return nil, fmt.Errorf("file %s: %w", e.Path, err)
		}
	}
	r.manifests[key] = entries
	return entries, err
}

// load decodes an entry's file, and holds the entry against it.
func (r *Reader) load(m *format.Metadata, e *format.Entry) error {
	data, err := r.read(e.Path)
	if err != nil {
		return err
	}
	if r.Content(e) == nil {
		var rows []format.Values
		if e.IsVector() {
			rows, err = format.ReadVector(data, e)
		} else {
			rows, err = format.ReadParquet(data)
		}
		r.contents[place{e.Path, e.Offset}] = rows
		if err != nil {
			return fmt.Errorf("it is unreadable: %w", err)
		}
	}
	return auditEntry(e, m.Spec(e.Spec), int64(len(data)), r.Content(e))
}

// Content returns all rows of an entry that was live in a view.
func (r *Reader) Content(e *format.Entry) []format.Values { return r.contents[place{e.Path, e.Offset}] }

// scan applies deletes to a data file, by the specification's rules and with no use of bounds.
func (r *Reader) scan(m *format.Metadata, v *View, file *format.Entry) {
	var vectors, positions, equalities []*format.Entry
	for _, d := range v.Deletes {
		switch {
		case d.Content == format.EqualityDeletes:
			if file.Sequence < d.Sequence && (len(d.Partition) == 0 || d.Beside(file)) {
				equalities = append(equalities, d)
			}
		case file.Sequence > d.Sequence || !d.Beside(file) || d.Target != "" && d.Target != file.Path:
		case d.IsVector():
			vectors = append(vectors, d)
		default:
			positions = append(positions, d)
		}
	}
	if vectors != nil {
		positions = vectors
	}
	named := map[int64]bool{}
	for _, d := range positions {
		for _, row := range r.Content(d) {
			if row[format.PathField] == file.Path {
				named[row[format.PositionField].(int64)] = true
			}
		}
	}
	for i, values := range r.Content(file) {
		row := Row{values, file, int64(i), named[int64(i)]}
		if row.ByPosition || slices.ContainsFunc(equalities, func(d *format.Entry) bool { return Matches(m, values, d.Keys, r.Content(d)) }) {
			v.Gone = append(v.Gone, row)
		} else {
			v.Rows = append(v.Rows, row)
		}
	}
}

// Matches reports whether a row equals one of the deletes in all key columns. Null equals null.
func Matches(m *format.Metadata, row format.Values, keys []int, deletes []format.Values) bool {
	return slices.ContainsFunc(deletes, func(d format.Values) bool {
		return !slices.ContainsFunc(keys, func(id int) bool { return m.Value(row, id) != d[id] })
	})
}

// IsStored reports whether an entry's file was live in some view, and has not been deleted.
func (r *Reader) IsStored(e *format.Entry) bool {
	_, err := r.read(e.Path)
	return err == nil && r.Content(e) != nil
}
