// Package reach finds the files that a table's snapshots can reach, and keeps
// them as fingerprints in the work area, so that memory does not grow with their number.
package reach

import (
	"slices"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
	"sinter/shared/catalog"
	"sinter/shared/job"
	"sinter/shared/manifests"
)

// Snapshot is where the files of one snapshot are listed.
type Snapshot struct {
	ID   int64  `json:"id,string"`
	List string `json:"list,omitempty"`
	// Manifests take the place of a list in the oldest snapshots.
	Manifests []string `json:"manifests,omitempty"`

	parent int64
	// current is set for the current snapshot, which comes first among roots.
	current bool
	// outline is nil once the snapshot has been stored. Its list is then not checked against its summary.
	outline *manifests.Outline
}

// Roots are what metadata.json names.
type Roots struct {
	Snapshots  []Snapshot `json:"snapshots"`
	Statistics []job.Dead `json:"statistics,omitempty"`
	// Parents are removed snapshots that the lists of their remaining children can be checked against.
	Parents []manifests.Outline `json:"parents,omitempty"`

	// metadata is the current metadata file and those in its log.
	metadata []string
}

// Live returns the roots of a table, leaving out the snapshots for which gone is true. gone may be nil.
func Live(t *catalog.Table, gone map[int64]bool) Roots {
	snapshots := slices.DeleteFunc(slices.Clone(catalog.Derive(t, historyOf)), func(s Snapshot) bool { return gone[s.ID] })
	slices.Reverse(snapshots)
	if head := t.Metadata.CurrentSnapshot(); head != nil {
		if i := slices.IndexFunc(snapshots, func(s Snapshot) bool { return s.ID == head.SnapshotID }); i >= 0 {
			snapshots[0], snapshots[i] = snapshots[i], snapshots[0]
			snapshots[0].current = true
		}
	}
	statistics := statisticsOf(t.Metadata, func(id int64) bool { return !gone[id] })
	return Roots{Snapshots: snapshots, Statistics: statistics, metadata: Tracked(t)}
}

// history is every snapshot of a table.
type history []Snapshot

func historyOf(m table.Metadata) history { return outline(borrow.Snapshots(m)) }

// Tracked returns the current metadata file and those in its log.
func Tracked(t *catalog.Table) []string {
	tracked := []string{t.MetadataLocation}
	for entry := range t.Metadata.PreviousFiles() {
		tracked = append(tracked, entry.MetadataFile)
	}
	return tracked
}

// Of returns the roots of some of a table's snapshots.
func Of(m table.Metadata, snapshots []table.Snapshot) Roots {
	r := Roots{Snapshots: outline(snapshots)}
	ids := r.IDs()
	r.Statistics = statisticsOf(m, func(id int64) bool { return ids[id] })
	hasChildLeft := map[int64]bool{}
	for _, s := range borrow.Snapshots(m) {
		if s.ParentSnapshotID != nil && !ids[s.SnapshotID] {
			hasChildLeft[*s.ParentSnapshotID] = true
		}
	}
	for _, s := range r.Snapshots {
		if hasChildLeft[s.ID] {
			r.Parents = append(r.Parents, *s.outline)
		}
	}
	return r
}

// IDs returns the ids of the snapshots.
func (r Roots) IDs() map[int64]bool {
	ids := make(map[int64]bool, len(r.Snapshots))
	for _, s := range r.Snapshots {
		ids[s.ID] = true
	}
	return ids
}

// Current returns the roots of the current snapshot alone.
func (r Roots) Current() Roots {
	if len(r.Snapshots) == 0 || !r.Snapshots[0].current {
		return Roots{}
	}
	head := r.Snapshots[0]
	return Roots{Snapshots: []Snapshot{{ID: head.ID, List: head.List, Manifests: head.Manifests, current: true}}}
}

// family finds the relatives of the snapshots.
type family struct {
	byID, childOf map[int64]*manifests.Outline
}

func (r Roots) family() family {
	f := family{byID: map[int64]*manifests.Outline{}, childOf: map[int64]*manifests.Outline{}}
	for i, parent := range r.Parents {
		f.byID[parent.ID] = &r.Parents[i]
	}
	for _, s := range r.Snapshots {
		f.byID[s.ID] = s.outline
		f.childOf[s.parent] = s.outline
	}
	return f
}

func outline(snapshots []table.Snapshot) []Snapshot {
	all := make([]Snapshot, len(snapshots))
	for i, s := range snapshots {
		all[i] = Snapshot{ID: s.SnapshotID, List: s.ManifestList, Manifests: s.ManifestLocations, outline: new(manifests.OutlineOf(&s))}
		if s.ParentSnapshotID != nil {
			all[i].parent = *s.ParentSnapshotID
		}
	}
	return all
}

func statisticsOf(m table.Metadata, wanted func(snapshot int64) bool) (files []job.Dead) {
	add := func(id int64, path string, size int64) {
		if wanted(id) {
			files = append(files, job.Dead{Location: path, Size: size, Reason: job.ExpiredStatistics})
		}
	}
	for s := range m.Statistics() {
		add(s.SnapshotID, s.StatisticsPath, s.FileSizeInBytes)
	}
	for s := range m.PartitionStatistics() {
		add(s.SnapshotID, s.StatisticsPath, s.FileSizeInBytes)
	}
	return files
}
