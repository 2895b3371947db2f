package memory_test

import (
	"testing"

	"sinter/integration/simulation/memory"
	"sinter/shared/catalog/catalogtest"
	"sinter/shared/objects/filestore"
	"sinter/shared/objects/objectstest"
	"sinter/shared/queue/queuetest"
	"sinter/shared/state/statetest"
)

func TestStore(t *testing.T) { objectstest.Run(t, memory.NewStore(), "s3://bucket/folder") }

func TestState(t *testing.T) { statetest.Run(t, memory.NewState()) }

func TestQueue(t *testing.T) { queuetest.Run(t, new(memory.Queue)) }

func TestCatalog(t *testing.T) {
	for name, rebases := range map[string]bool{"that swaps a pointer": false, "that rebases": true} {
		t.Run(name, func(t *testing.T) {
			c := memory.NewCatalog(filestore.Store{}) // the contract keeps its tables in local folders
			c.Rebases = rebases
			catalogtest.Run(t, c, c.Register)
		})
	}
}
