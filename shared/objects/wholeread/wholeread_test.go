package wholeread_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/objects"
	"sinter/shared/objects/filestore"
	"sinter/shared/objects/wholeread"
)

type halving struct{ objects.Store }

func (h halving) Get(ctx context.Context, location string) ([]byte, error) {
	data, err := h.Store.Get(ctx, location)
	return data[:len(data)/2], err
}

func TestAReadIsWholeOrAnError(t *testing.T) {
	location := t.TempDir() + "/list.avro"
	require.NoError(t, objects.Put(t.Context(), filestore.Store{}, location, []byte("abcd")))

	data, err := wholeread.Store{Store: filestore.Store{}}.Get(t.Context(), location)
	require.NoError(t, err)
	require.Equal(t, "abcd", string(data))

	_, err = wholeread.Store{Store: halving{filestore.Store{}}}.Get(t.Context(), location)
	require.ErrorContains(t, err, location+": the store sent 2 of its 4 bytes")
}
