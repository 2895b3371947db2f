package inventory

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"sinter/shared/objects"
)

const readAhead = 4 << 20

func (p Part) csvRows(file io.ReaderAt, from int64) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		text, err := gzip.NewReader(bufio.NewReaderSize(io.NewSectionReader(file, 0, p.Size), readAhead))
		if err != nil {
			yield(row{}, err)
			return
		}
		records := csv.NewReader(text)
		records.FieldsPerRecord = len(p.Columns)
		records.ReuseRecord = true
		for n := int64(0); ; n++ {
			record, err := records.Read()
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(row{}, err)
				return
			case n >= from && !yield(p.csvRow(record)):
				return
			}
		}
	}
}

func (p Part) csvRow(record []string) (r row, err error) {
	field := func(name string) string {
		if i := slices.Index(p.Columns, name); i >= 0 {
			return record[i]
		}
		return ""
	}
	// Only CSV reports encode their keys.
	key, err := url.QueryUnescape(field("Key"))
	if err != nil {
		return r, err
	}
	r.Location = "s3://" + field("Bucket") + "/" + key
	r.current = field("IsLatest") != "false" && field("IsDeleteMarker") != "true"
	r.Size, _ = strconv.ParseInt(field("Size"), 10, 64) // optional
	r.Modified, err = time.Parse(time.RFC3339, field("LastModifiedDate"))
	return r, err
}

type parquetRow struct {
	Bucket       string `parquet:"bucket"`
	Key          string `parquet:"key"`
	Size         int64  `parquet:"size,optional"`
	Modified     int64  `parquet:"last_modified_date,optional,timestamp(millisecond)"`
	Latest       *bool  `parquet:"is_latest,optional"`
	DeleteMarker bool   `parquet:"is_delete_marker,optional"`
}

func (p Part) parquetRows(file io.ReaderAt, from int64) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		opened, err := parquet.OpenFile(file, p.Size, parquet.ReadBufferSize(readAhead), parquet.SkipBloomFilters(true))
		if err != nil {
			yield(row{}, err)
			return
		}
		_, versioned := opened.Schema().Lookup("is_latest")
		reader := parquet.NewGenericReader[parquetRow](opened)
		defer reader.Close()
		if from > 0 {
			err = reader.SeekToRow(from)
		}
		for page := make([]parquetRow, objects.MaxPage); err == nil; {
			var n int
			n, err = reader.Read(page)
			for _, r := range page[:n] {
				object := objects.Object{Location: "s3://" + r.Bucket + "/" + r.Key, Size: r.Size, Modified: time.UnixMilli(r.Modified)}
				latest := !versioned || r.Latest == nil || *r.Latest
				if !yield(row{Object: object, current: latest && !r.DeleteMarker}, nil) {
					return
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(row{}, err)
		}
	}
}
