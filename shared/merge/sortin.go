package merge

import (
	"context"
	"encoding/binary"

	"sinter/shared/extsort/columnar"
	"sinter/shared/merge/column"
)

// numberType is the last column of a recorded sort, which has each row's number.
var numberType = column.Type{Width: 8}

// batchReader reads the live rows of inputs in batches, with their keys. It is for one goroutine.
type batchReader struct {
	input   *abreast
	deleted Positions
	filters []column.Filter
	keys    keyMaker
	// batchBytes is about the encoded size of a batch. A row group of up to groupBytes is fetched in one request.
	batchBytes, groupBytes int64

	// number is that of the next row, if rows are numbered.
	numbered bool
	number   int64
	numbers  []byte
	batch    columnar.Batch
}

// read passes on batches that are valid during the call.
func (r *batchReader) read(ctx context.Context, s *source, emit func(columnar.Batch) error) error {
	for whole := range s.groups() {
		if err := r.readGroup(ctx, whole, emit); err != nil {
			return err
		}
	}
	return nil
}

func (r *batchReader) readGroup(ctx context.Context, whole piece, emit func(columnar.Batch) error) (err error) {
	if whole.err != nil {
		return whole.err
	}
	s := whole.source
	if r.deleted.between(s.Path, whole.start, whole.start+whole.rows) == whole.rows {
		return nil
	}
	if whole.group.CompressedSize <= r.groupBytes {
		whole.view, err = s.withGroup(whole.group)
		if err != nil {
			return blame(s.Path, err)
		}
		defer whole.view.release()
	}
	step := min(r.batchBytes/whole.bytesPerRow()+1, columnar.MostRows)
	return r.input.read(ctx, whole, step, func(p piece, columns []column.Vector) error {
		p.dead, p.dropped = r.deleted.mask(s.Path, p.position(), p.rows)
		if p.live() == 0 {
			return nil
		}
		if err := r.keys.split.checkIdentities(p, columns); err != nil {
			return err
		}
		if err := r.makeBatch(p, columns); err != nil {
			return blame(s.Path, err)
		}
		return emit(r.batch)
	})
}

func (r *batchReader) makeBatch(p piece, columns []column.Vector) (err error) {
	r.batch = append(append(r.batch[:0], column.Vector{}), columns...)
	if p.dropped > 0 {
		r.dropDead(r.batch[1:], p.dead)
	}
	rows := int(p.live())
	if r.numbered {
		r.batch = append(r.batch, r.nextNumbers(rows))
	}
	r.batch[0], err = r.keys.make(r.batch[1:], rows)
	return err
}

func (r *batchReader) dropDead(columns []column.Vector, dead []bool) {
	if r.filters == nil {
		r.filters = make([]column.Filter, len(columns))
	}
	for i := range columns {
		reader := r.input.columns[i].reader
		r.filters[i].Reset(dead)
		columns[i] = r.filters[i].Apply(reader.leaf.t, columns[i])
		if isOversized(columns[i], reader) {
			r.filters[i] = column.Filter{}
		}
	}
}

func (r *batchReader) nextNumbers(rows int) column.Vector {
	r.numbers = r.numbers[:0]
	for range rows {
		r.numbers = binary.LittleEndian.AppendUint64(r.numbers, uint64(r.number))
		r.number++
	}
	return column.Vector{Entries: rows, Values: column.Values{Data: r.numbers}}
}

// release gives up the readers' buffers.
func (r *batchReader) release() {
	for i := range r.input.columns {
		r.input.columns[i].reader.release()
	}
}
