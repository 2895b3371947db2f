package custody

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/objects"
	"sinter/shared/objects/filestore"
)

func TestTheOwnerIsFoundThoughAnInventoryGivesNoSize(t *testing.T) {
	const uuid = "00000000-0000-4000-8000-000000000000"
	file := objects.Object{Location: t.TempDir() + "/00001-a.metadata.json"}
	require.NoError(t, objects.Put(t.Context(), filestore.Store{}, file.Location, []byte(`{"table-uuid": "`+uuid+`"}`)))
	owner, err := ownerOf(t.Context(), filestore.Store{}, file)
	require.NoError(t, err)
	require.Equal(t, uuid, owner)
}
