package task

import (
	"context"

	"sinter/shared/catalog"
	"sinter/shared/flow/jobs"
	"sinter/shared/job"
	"sinter/shared/snapshot"
)

// Commit is what a task needs to commit. Job.Commit has the snapshot id and the chunks.
type Commit struct {
	Job      job.Job
	Producer snapshot.Producer
	// Admit says why the table must not be changed now. Ask it before each call to the catalog.
	Admit func(context.Context, *catalog.Table) (refusal string, _ error)
	// Jobs is for reading the job's plans and results.
	Jobs jobs.Runner
}

// Committed is how a commit ended.
type Committed struct {
	// Forbidden is set if policy has stopped the job. Nothing else is then.
	Forbidden string
	// Record enters the outcome in the job.
	Record func(*job.Job)
	// Dropped are the metadata files that the table's properties ask to have deleted now.
	Dropped []string
}
