package main

import (
	"time"

	"github.com/apache/iceberg-go"

	"sinter/shared/policy"
)

// Every size is a 32nd of what it stands for: files of 128 MiB, and a stream of 256 KiB a minute.
const (
	scale       = 32
	targetBytes = 128 << 20 / scale
	// rowsAMinute of about 100 bytes each are 8 KiB.
	rowsAMinute = 80
	// baseRows are those of a table that exists already: 1 GiB, in files of the target size.
	baseRows    = 8 * rowsInAFile
	rowsInAFile = targetBytes / 100

	day = 24 * time.Hour
)

// workload is a table and its one writer.
type workload struct {
	name        string
	partitioned bool
	properties  iceberg.Properties
	// filled is set if the table starts with baseRows.
	filled bool
	// A commit is prepared every so often, and lands after it has taken its time.
	every, takes time.Duration
	prepare      func(*writer) (change, error)
}

var workloads = []workload{
	{name: "Appends", every: time.Minute, prepare: (*writer).append},
	{name: "Late data", partitioned: true, every: time.Minute, prepare: (*writer).appendWithLateRows},
	{name: "Upserts", filled: true, every: time.Minute, prepare: (*writer).upsert},
	{name: "MERGE", filled: true, every: 15 * time.Minute, takes: 5 * time.Minute, prepare: (*writer).merge},
	{name: "MERGE, no pause", filled: true, every: 4 * time.Minute, takes: 4 * time.Minute, prepare: (*writer).merge},
	{
		name: "Sorted", partitioned: true, every: time.Minute, prepare: (*writer).append,
		properties: iceberg.Properties{string(policy.Strategy): "sort", string(policy.SortOrder): "id"},
	},
}

// rule is a way to maintain a table.
type rule struct {
	name string
	// policy is nil for Spark's.
	policy map[policy.Key]string
}

var rules = []rule{
	{"sinter", map[policy.Key]string{}},
	{"No tiers", map[policy.Key]string{policy.SizeTiers: "disable", policy.ConvertDeletes: "disable", policy.GiveWay: "disable"}},
	{"Hourly Spark", nil},
}
