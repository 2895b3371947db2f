package ledger

import (
	"time"

	"sinter/shared/queue"
)

// Deployment is how to reach the service that works on this state. Its sweep stores it, without any secret.
type Deployment struct {
	Catalog     string `json:"catalog"`
	CatalogName string `json:"catalog_name"`
	// Work is the folder of the work files.
	Work string `json:"work"`
	// Queues are URLs on SQS. They are absent where the queues are in the state file.
	Queues map[queue.Name]string `json:"queues,omitempty"`
}

// Deployment returns the one such record.
func (l Ledger) Deployment() Record[Deployment] {
	return record[Deployment](l, "catalog", "deployment")
}

// Discovery is the latest sweep that an event from an unknown folder asked for.
type Discovery struct {
	Due   time.Time     `json:"due"`
	Delay time.Duration `json:"delay"`
}

// Discovery returns the one such record.
func (l Ledger) Discovery() Record[Discovery] { return record[Discovery](l, "catalog", "discovery") }
