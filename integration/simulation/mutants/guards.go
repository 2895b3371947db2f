package main

// guard is a check in the product, and how to turn it off.
type guard struct {
	name string
	// file must hold on exactly once. The mutant has off in its place.
	file, on, off string
	// symptoms is a pattern for the failures that the guard prevents. Any other failure proves nothing about it.
	symptoms string
	// scene is played in place of random histories, if those seldom need the guard.
	scene string
}

const (
	changedRows    = `the row .* (appeared|is lost)`
	neededIsGone   = `was deleted, and the table still needs it`
	sharedIsGone   = `was deleted, and another table still needs it`
	restoredIsGone = neededIsGone + `|the table needs a file that is missing`
	// sinter's own verification stands behind the guards of its engine.
	failedCheck = `met no fault, and says: .*verification`
)

var guards = []guard{
	{
		name:     "position deletes since the planning snapshot",
		file:     "shared/snapshot/carry.go",
		on:       `case len(open) == 0:`,
		off:      `case len(open) >= 0:`,
		symptoms: changedRows,
	},
	{
		name:     "equality deletes since the planning snapshot",
		file:     "shared/snapshot/validate.go",
		on:       `if !rewrite.Unread && missed.Count() > 0 {`,
		off:      `if false && missed.Count() > 0 {`,
		symptoms: changedRows,
		scene:    "DeleteByADroppedKey",
	},
	{
		name:     "equality deletes in the partition that a move leaves",
		file:     "shared/snapshot/move.go",
		on:       `if escaped.Of(`,
		off:      `if false && escaped.Of(`,
		symptoms: `the row .* appeared`,
	},
	{
		name:     "equality deletes in the partition that a move enters",
		file:     "shared/snapshot/move.go",
		on:       `if foreign.Of(`,
		off:      `if false && foreign.Of(`,
		symptoms: `the row .* is lost`,
	},
	{
		name:     "building on the head, not on the planning snapshot",
		file:     "shared/snapshot/head.go",
		on:       `snapshot: health.Head(m, c.branch()),`,
		off:      `snapshot: m.SnapshotByID(c.Base.SnapshotID + 0*health.Head(m, c.branch()).SnapshotID),`,
		symptoms: changedRows,
	},
	{
		name:     "the planning snapshot's sequence number",
		file:     "shared/snapshot/write.go",
		on:       `&c.ID, &c.Base.Sequence, nil,`,
		off:      `&c.ID, nil, nil,`,
		symptoms: changedRows,
	},
	{
		name:     "the dead-delete proof, for files that stay",
		file:     "shared/snapshot/retire.go",
		on:       `staying.Join(found.needs)`,
		off:      `_ = found`,
		symptoms: changedRows,
	},
	{
		name:     "the dead-delete proof, for the outputs",
		file:     "shared/snapshot/retire.go",
		on:       `f.Kind == deletes.Equality && f.Sequence > c.Base.Sequence &&`,
		off:      `false &&`,
		symptoms: changedRows,
	},
	{
		name:     "a conversion is an overwrite",
		file:     "shared/snapshot/summary.go",
		on:       `if r.converts() {`,
		off:      `if false {`,
		symptoms: `after a writer's rewrite: ` + changedRows,
	},
	{
		name:     "a conversion's sequence number is the highest of its sources",
		file:     "shared/rewrite/deletes.go",
		on:       `new(ages[written.Target].newest)`,
		off:      `new(ages[written.Target].oldest)`,
		symptoms: changedRows,
		scene:    "RewriteOvertakenByAConversion",
	},
	{
		name:     "a conversion has resolved every file that a retired delete reaches",
		file:     "shared/snapshot/retire.go",
		on:       `proven := reachesNothing ||`,
		off:      `proven := c.converts() && isEquality(f) && f.Sequence <= c.Base.Sequence || reachesNothing ||`,
		symptoms: changedRows,
	},
	{
		name:     "a conversion joins the vector at the head",
		file:     "shared/snapshot/convert.go",
		on:       `if !changed {`,
		off:      `if !changed || true {`,
		symptoms: changedRows,
	},
	{
		// The simulation's other engine gives its files that ending.
		name:     "a compaction carries over what a conversion has made of equality deletes",
		file:     "shared/snapshot/carry.go",
		on:       `files := reach.All()`,
		off:      `files := slices.DeleteFunc(reach.All(), func(f *deletes.File) bool { return f.Path[len(f.Path)-17:] == "converted.parquet" })`,
		symptoms: changedRows,
	},
	{
		name:     "following rows through a sort",
		file:     "shared/merge/shuffle.go",
		on:       `Add(uint64(position))`,
		off:      `Add(uint64(number % output.Rows + 0*position))`,
		symptoms: changedRows,
	},
	{
		name:     "engine: a row group with a deleted row is not spliced",
		file:     "shared/merge/merger.go",
		on:       `case dead == 0 && !m.Reencode`,
		off:      `case !m.Reencode`,
		symptoms: failedCheck,
	},
	{
		name:     "engine: following rows through a splice",
		file:     "shared/merge/merger.go",
		on:       `Moves.add(p, len(m.result.Outputs), m.out.rows)`,
		off:      `Moves.add(p, len(m.result.Outputs), m.out.rows+1)`,
		symptoms: changedRows,
	},
	{
		name:     "engine: a page with a deleted row is not copied",
		file:     "shared/merge/column/filter.go",
		on:       `c.page.body = nil`,
		off:      `c.page.entries = f.out.Entries`,
		symptoms: failedCheck,
	},
	{
		name:     "engine: each input's dictionary is remapped anew",
		file:     "shared/merge/column/remap.go",
		on:       `if codes.dictionary != r.dictionary {`,
		off:      `if r.dictionary == 0 || codes.size != len(r.known) {`,
		symptoms: failedCheck,
	},
	{
		name:     "engine: streamed keys are checked for order",
		file:     "shared/extsort/columnar/batch.go",
		on:       `if bytes.Compare(previous, key) > 0 {`,
		off:      `if bytes.Compare(previous, key) > 1 {`,
		symptoms: `its rows are not in the order`,
	},
	{
		name:     "engine: spilled equality keys are joined",
		file:     "shared/keyjoin/keyjoin.go",
		on:       `for part := range parts {`,
		off:      `for part := range parts / 2 {`,
		symptoms: changedRows,
	},
	{
		name:     "the check before purging",
		file:     "shared/handlers/purge/decide.go",
		on:       `case f.reachable:`,
		off:      `case false:`,
		symptoms: neededIsGone,
	},
	{
		name:     "the index of locations loads a table whose pointer has moved",
		file:     "shared/ledger/indexed.go",
		on:       `"\x00"+version, period)`,
		off:      `"\x00", period)`,
		symptoms: sharedIsGone,
	},
	{
		name:     "a purge looks up its location in the index",
		file:     "shared/flow/jobs/purge.go",
		on:       `case grace == 0 && from.Cleanup.Compared && order.Others == (job.OtherTables{}):`,
		off:      `case true:`,
		symptoms: sharedIsGone,
	},
	{
		name:     "an undo looks for a purge that has begun",
		file:     "shared/flow/undo/purges.go",
		on:       `if !ofTableFiles || !j.MayHaveDeleted() {`,
		off:      `if true || !ofTableFiles {`,
		symptoms: restoredIsGone,
	},
	{
		name:     "a purge waits for an undo",
		file:     "shared/flow/stages/admit.go",
		on:       `if holds.KeepFiles.After(t.Now()) {`,
		off:      `if false {`,
		symptoms: restoredIsGone,
	},
	{
		name:     "an undo brings back the deletes that were retired",
		file:     "shared/flow/undo/internal/rows/judge.go",
		on:       `case needed[f] && !j.isLive(f):`,
		off:      `case false:`,
		symptoms: changedRows,
	},
	{
		name:     "commit reconciliation",
		file:     "shared/snapshot/replace.go",
		on:       `landed != nil {`,
		off:      `false {`,
		symptoms: `and its commit landed`,
	},
	{
		name:     "output verification by reading back",
		file:     "shared/merge/arrival.go",
		on:       `if crc != s.crcs[segment] {`,
		off:      `if false {`,
		symptoms: `it is unreadable|outside the bounds|` + changedRows,
	},
	{
		name:     "output verification by the store's checksum",
		file:     "shared/merge/arrival.go",
		on:       `crc != s.crcBefore(len(s.crcs)) {`,
		off:      `false && crc == 0 {`,
		symptoms: `it is unreadable|outside the bounds|` + changedRows,
	},
	{
		name:     "the length of a manifest list",
		file:     "shared/objects/wholeread/wholeread.go",
		on:       `size != int64(len(data))`,
		off:      `size < 0`,
		symptoms: neededIsGone + `|the manifests add up to|` + changedRows,
		scene:    "ShortManifestList",
	},
}
