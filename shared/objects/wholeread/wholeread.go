// Package wholeread catches a read that ended early without an error, as one can when a
// proxy answers without a length. It is for manifest lists: Avro that ends after a block
// reads as valid, and nothing in a table records how long a list is.
package wholeread

import (
	"context"
	"fmt"

	"sinter/shared/objects"
)

// Store asks for an object's size after each Get.
type Store struct{ objects.Store }

// Get implements objects.Store. Its errors are worth another try.
func (s Store) Get(ctx context.Context, location string) ([]byte, error) {
	data, err := s.Store.Get(ctx, location)
	if err != nil {
		return nil, err
	}
	size, err := s.Size(ctx, location)
	if err != nil {
		return nil, err
	}
	if size != int64(len(data)) {
		return nil, fmt.Errorf("read %s: the store sent %d of its %d bytes", location, len(data), size)
	}
	return data, nil
}
