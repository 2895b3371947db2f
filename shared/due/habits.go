package due

import "time"

// Habits are what a table's history shows of its writers. Package habits reads them.
type Habits struct {
	// Gap is the usual time between two of their commits, or 0 if there are too few to tell.
	Gap time.Duration
	// Overwrites is set if they upsert, or commit overwrites in another way.
	Overwrites bool
	// EqualityDeletes is set unless the head's summary shows that there are none.
	EqualityDeletes bool
	// UnknownCompactor is set if data files have been rewritten by neither sinter nor Iceberg's Java library.
	UnknownCompactor bool
	// Statements are the latest commits of MERGE, UPDATE and DELETE, oldest first.
	Statements []Statement
	// Since is how far back they were looked for, or zero if that was the table's first snapshot.
	Since time.Time
	// Unpublished is the work that could no longer be published if main moved.
	Unpublished []Unpublished
}

// Statement is the commit of a row-level statement, which fails if one of its files is replaced while it runs.
type Statement struct {
	Snapshot int64
	At       time.Time
}

// Unpublished is a staged snapshot or a branch that is built on the head of main.
type Unpublished struct {
	// Branch is empty for a staged snapshot.
	Branch   string
	Snapshot int64
	Began    time.Time
	// Audited is set if the table or the snapshot says that it is for write-audit-publish.
	Audited bool
}
