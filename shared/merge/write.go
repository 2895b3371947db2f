package merge

import (
	"context"

	"sinter/shared/merge/column"
	"sinter/shared/objects"
)

// Write stores and verifies a file of one row group. fill passes all entries of leaf column i to emit.
// The path is treated as in Request.NewLocation. A panic is returned as ErrCrashed.
func Write(
	ctx context.Context, store objects.Store, table Table, path string, rows int64,
	fill func(i int, emit func(column.Vector) error) error,
) (_ Output, err error) {
	defer recoverInto(&err)
	s, err := newSettings(table)
	if err != nil {
		return Output{}, err
	}
	out, err := createOutput(ctx, store, path, s)
	if err != nil {
		return Output{}, err
	}
	defer out.abort()
	fillGroup := fillParquet
	if s.avro != nil {
		fillGroup = fillAvro
	}
	if err := fillGroup(ctx, out, rows, fill); err != nil {
		return Output{}, err
	}
	written, err := out.finish()
	if err != nil {
		return Output{}, err
	}
	return written, out.complete(ctx, store)
}

func fillParquet(_ context.Context, out *output, rows int64, fill func(i int, emit func(column.Vector) error) error) error {
	for i, c := range newTranscoders(out.settings, rows, nil) {
		if err := fill(i, c.writer.Write); err != nil {
			return err
		}
		if err := out.addEncoded(rows, c.writer); err != nil {
			return err
		}
	}
	return out.endGroup(rows)
}
