package rewrite

// Limits are the sizes at which a rewrite takes another path. Zero means the default, which is what the hosts use.
// The simulation lowers them, so that small tables take the paths of large ones.
type Limits struct {
	// SpliceRows and these budgets are as in merge.Request.
	SpliceRows               int64
	SortBudget, StreamBudget int
	ReaderBudget             int64
	// KeyBudget is as in rowdeletes.Request.
	KeyBudget int
}
