// Package inventory reads S3 Inventory reports, in CSV or Parquet.
package inventory

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"sinter/shared/job"
	"sinter/shared/objects"
)

// Part is one data file of a report.
type Part struct {
	Location string `json:"location"`
	Size     int64  `json:"size"`
	// Columns are those of a CSV file, which has no header, and empty for Parquet.
	Columns []string `json:"columns,omitempty"`
}

// Report is what a report's manifest.json says.
type Report struct {
	// Bucket is the bucket that it lists.
	Bucket string
	Parts  []Part
}

// Open reads the manifest.json of a report.
func Open(ctx context.Context, store objects.Store, location string) (Report, error) {
	data, err := store.Get(ctx, location)
	if err != nil {
		return Report{}, fmt.Errorf("open the inventory report: %w", err)
	}
	var manifest struct {
		SourceBucket, DestinationBucket, FileFormat, FileSchema string
		Files                                                   []struct {
			Key  string
			Size int64
		}
	}
	if err := json.Unmarshal(data, &manifest); err != nil || manifest.SourceBucket == "" || manifest.DestinationBucket == "" {
		return Report{}, job.Refusef("%s is not the manifest.json of an S3 Inventory report", location)
	}
	var columns []string
	switch strings.ToLower(manifest.FileFormat) {
	case "csv":
		columns = strings.Split(strings.ReplaceAll(manifest.FileSchema, " ", ""), ",")
	case "parquet":
	default:
		return Report{}, job.Refusef("the inventory %s is in %s; have S3 write it as CSV or Parquet", location, manifest.FileFormat)
	}
	if !strings.Contains(manifest.FileSchema, "LastModifiedDate") && !strings.Contains(manifest.FileSchema, "last_modified_date") {
		return Report{}, job.Refusef("the inventory %s does not say how old files are; add the field Last modified to its configuration", location)
	}
	report := Report{Bucket: manifest.SourceBucket}
	// The destination is an ARN, which ends in the bucket's name.
	bucket := manifest.DestinationBucket[strings.LastIndexByte(manifest.DestinationBucket, ':')+1:]
	for _, file := range manifest.Files {
		report.Parts = append(report.Parts, Part{Location: "s3://" + bucket + "/" + file.Key, Size: file.Size, Columns: columns})
	}
	return report, nil
}

// row is an object version.
type row struct {
	objects.Object
	// current is false for an old version or a delete marker.
	current bool
}

// Read visits the current objects of a part, a page at a time, from row number
// from. It passes the number of the next row, and stops when visit returns false.
func (p Part) Read(ctx context.Context, store objects.Store, from int64, visit func(page []objects.Object, next int64) bool) error {
	rows := p.csvRows
	if len(p.Columns) == 0 {
		rows = p.parquetRows
	}
	var page []objects.Object
	next := from
	for r, err := range rows(ranges{ctx, store, p.Location}, from) {
		if err != nil {
			return fmt.Errorf("the inventory file %s is unreadable: %w", p.Location, err)
		}
		next++
		if r.current {
			page = append(page, r.Object)
		}
		if next%objects.MaxPage == 0 {
			if !visit(page, next) {
				return nil
			}
			page = nil
		}
	}
	visit(page, next)
	return nil
}

// ranges is an io.ReaderAt on an object.
type ranges struct {
	ctx      context.Context
	store    objects.Store
	location string
}

func (r ranges) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.store.ReadAt(r.ctx, r.location, offset, p); err != nil {
		return 0, err
	}
	return len(p), nil
}
