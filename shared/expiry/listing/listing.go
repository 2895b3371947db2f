// Package listing is the stored summary of an expiry. It is apart from expiry so that the ledger, and with it
// oncommit, does not link iceberg-go's table package, which is slow to initialise.
package listing

import "time"

// Listing is a plan as people read it.
type Listing struct {
	// Snapshots are the newest of those that expire, newest first, and Omitted counts the rest.
	Snapshots []Listed `json:"snapshots"`
	Omitted   int      `json:"snapshots_omitted"`
	// Refs are the first of the branches and tags that expire, and RefsOmitted counts the rest.
	Refs        []string `json:"refs,omitempty"`
	RefsOmitted int      `json:"refs_omitted,omitempty"`
	// Kept counts the snapshots that stay.
	Kept int `json:"snapshots_kept"`
}

// Listed is one snapshot.
type Listed struct {
	ID        int64     `json:"id,string"`
	At        time.Time `json:"at"`
	Operation string    `json:"operation,omitempty"`
}

// Count counts the snapshots that expire.
func (l Listing) Count() int { return len(l.Snapshots) + l.Omitted }
