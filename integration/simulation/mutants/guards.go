package main

// guard is a check in the product, and how to turn it off.
type guard struct {
	name string
	// file must hold on exactly once. The mutant has off in its place.
	file, on, off string
	// symptoms is a pattern for the failures that the guard prevents. Any other failure proves nothing about it.
	symptoms string
}

const (
	changedRows    = `the row .* (appeared|is lost)`
	neededIsGone   = `was deleted, and the table still needs it`
	sharedIsGone   = `was deleted, and another table still needs it`
	restoredIsGone = neededIsGone + `|the table needs a file that is missing`
	// sinter's own verification stands behind the guards of its engine.
	failedCheck = `met no fault, and says: .*verification`
)

// scenes has the scene that is played for a guard, if random histories seldom need it.
var scenes = map[string]string{
	"equality deletes since the planning snapshot":                 "DeleteByADroppedKey",
	"a conversion's sequence number is the highest of its sources": "RewriteOvertakenByAConversion",
	"the length of a manifest list":                                "ShortManifestList",
}

var guards = []guard{
	{
		"position deletes since the planning snapshot", "shared/snapshot/carry.go",
		`case len(open) == 0:`, `case len(open) >= 0:`, changedRows,
	},
	{
		"equality deletes since the planning snapshot", "shared/snapshot/validate.go",
		`if !rewrite.Unread && missed.Count() > 0 {`, `if false && missed.Count() > 0 {`, changedRows,
	},
	{
		"equality deletes in the partition that a move leaves", "shared/snapshot/move.go",
		`if escaped.Of(`, `if false && escaped.Of(`, `the row .* appeared`,
	},
	{
		"equality deletes in the partition that a move enters", "shared/snapshot/move.go",
		`if foreign.Of(`, `if false && foreign.Of(`, `the row .* is lost`,
	},
	{
		"building on the head, not on the planning snapshot", "shared/snapshot/head.go",
		`snapshot: health.Head(m, c.branch()),`, `snapshot: m.SnapshotByID(c.Base.SnapshotID + 0*health.Head(m, c.branch()).SnapshotID),`, changedRows,
	},
	{
		"the planning snapshot's sequence number", "shared/snapshot/write.go",
		`&c.ID, &c.Base.Sequence, nil,`, `&c.ID, nil, nil,`, changedRows,
	},
	{
		"the dead-delete proof, for files that stay", "shared/snapshot/retire.go",
		`staying.Join(found.needs)`, `_ = found`, changedRows,
	},
	{
		"the dead-delete proof, for the outputs", "shared/snapshot/retire.go",
		`f.Kind == deletes.Equality && f.Sequence > c.Base.Sequence &&`, `false &&`, changedRows,
	},
	{
		"a conversion is an overwrite", "shared/snapshot/summary.go",
		`if r.converts() {`, `if false {`, `after a writer's rewrite: ` + changedRows,
	},
	{
		"a conversion's sequence number is the highest of its sources", "shared/rewrite/deletes.go",
		`new(ages[written.Target].newest)`, `new(ages[written.Target].oldest)`, changedRows,
	},
	{
		"a conversion has resolved every file that a retired delete reaches", "shared/snapshot/retire.go",
		`proven := reachesNothing ||`, `proven := c.converts() && isEquality(f) && f.Sequence <= c.Base.Sequence || reachesNothing ||`, changedRows,
	},
	{
		"a conversion joins the vector at the head", "shared/snapshot/convert.go",
		`if !changed {`, `if !changed || true {`, changedRows,
	},
	{
		// The simulation's other engine gives its files that ending.
		"a compaction carries over what a conversion has made of equality deletes", "shared/snapshot/carry.go",
		`files := reach.All()`,
		`files := slices.DeleteFunc(reach.All(), func(f *deletes.File) bool { return f.Path[len(f.Path)-17:] == "converted.parquet" })`, changedRows,
	},
	{
		"following rows through a sort", "shared/merge/shuffle.go",
		`Add(uint64(position))`, `Add(uint64(number % output.Rows + 0*position))`, changedRows,
	},
	{
		"engine: a row group with a deleted row is not spliced", "shared/merge/merger.go",
		`case dead == 0 && !m.Reencode`, `case !m.Reencode`, failedCheck,
	},
	{
		"engine: following rows through a splice", "shared/merge/merger.go",
		`Moves.add(p, len(m.result.Outputs), m.out.rows)`, `Moves.add(p, len(m.result.Outputs), m.out.rows+1)`, changedRows,
	},
	{
		"engine: a page with a deleted row is not copied", "shared/merge/column/filter.go",
		`c.page.body = nil`, `c.page.entries = f.out.Entries`, failedCheck,
	},
	{
		"engine: each input's dictionary is remapped anew", "shared/merge/column/remap.go",
		`if codes.dictionary != r.dictionary {`, `if r.dictionary == 0 || codes.size != len(r.known) {`, failedCheck,
	},
	{
		"engine: streamed keys are checked for order", "shared/extsort/columnar/batch.go",
		`if bytes.Compare(previous, key) > 0 {`, `if bytes.Compare(previous, key) > 1 {`, `its rows are not in the order`,
	},
	{
		"engine: spilled equality keys are joined", "shared/keyjoin/keyjoin.go",
		`for part := range parts {`, `for part := range parts / 2 {`, changedRows,
	},
	{
		"the check before purging", "shared/handlers/purge/decide.go",
		`case f.reachable:`, `case false:`, neededIsGone,
	},
	{
		"the index of locations loads a table whose pointer has moved", "shared/ledger/indexed.go",
		`"\x00"+version, period)`, `"\x00", period)`, sharedIsGone,
	},
	{
		"a purge looks up its location in the index", "shared/flow/jobs/purge.go",
		`case grace == 0 && from.Cleanup.Compared && order.Others == (job.OtherTables{}):`, `case true:`, sharedIsGone,
	},
	{
		"an undo looks for a purge that has begun", "shared/flow/undo/purges.go",
		`if !ofTableFiles || !j.MayHaveDeleted() {`, `if true || !ofTableFiles {`, restoredIsGone,
	},
	{
		"a purge waits for an undo", "shared/flow/stages/admit.go",
		`if holds.KeepFiles.After(t.Now()) {`, `if false {`, restoredIsGone,
	},
	{
		"an undo brings back the deletes that were retired", "shared/flow/undo/internal/rows/judge.go",
		`case needed[f] && !j.isLive(f):`, `case false:`, changedRows,
	},
	{
		"commit reconciliation", "shared/snapshot/replace.go",
		`landed != nil {`, `false {`, `and its commit landed`,
	},
	{
		"output verification by reading back", "shared/merge/arrival.go",
		`if crc != s.crcs[segment] {`, `if false {`, `it is unreadable|outside the bounds|` + changedRows,
	},
	{
		"output verification by the store's checksum", "shared/merge/arrival.go",
		`crc != s.crcBefore(len(s.crcs)) {`, `false && crc == 0 {`, `it is unreadable|outside the bounds|` + changedRows,
	},
	{
		"the length of a manifest list", "shared/objects/wholeread/wholeread.go",
		`size != int64(len(data))`, `size < 0`, neededIsGone + `|the manifests add up to|` + changedRows,
	},
}
