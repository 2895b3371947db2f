// Package wholeread catches a read that ended early without an error, as one can when a
// proxy answers without a length. It is for manifest lists: Avro that ends after a block
// reads as valid, and nothing in a table records how long a list is.
package wholeread

import (
	"context"
	"fmt"

	"sinter/shared/objects"
	"sinter/shared/prefetch"
)

// Store asks for an object's size beside each Get.
type Store struct{ objects.Store }

// Get implements objects.Store. Its errors are worth another try.
func (s Store) Get(ctx context.Context, location string) ([]byte, error) {
	var data []byte
	var size int64
	read := func() (err error) {
		data, err = s.Store.Get(ctx, location)
		return err
	}
	measure := func() (err error) {
		size, err = s.Size(ctx, location)
		return err
	}
	if err := prefetch.Together(read, measure); err != nil {
		return nil, err
	}
	if err := checkSize(location, data, size); err != nil {
		return nil, err
	}
	return data, nil
}

// Check returns an error unless data is as long as the store says that the object is.
func Check(ctx context.Context, store objects.Store, location string, data []byte) error {
	size, err := store.Size(ctx, location)
	if err != nil {
		return err
	}
	return checkSize(location, data, size)
}

func checkSize(location string, data []byte, size int64) error {
	if size != int64(len(data)) {
		return fmt.Errorf("read %s: the store sent %d of its %d bytes", location, len(data), size)
	}
	return nil
}
