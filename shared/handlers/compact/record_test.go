package compact

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/merge"
	"sinter/shared/work"
)

func TestASplitThatOnlyAddsFootersIsNoImprovement(t *testing.T) {
	plan := work.Plan{Sizing: merge.Sizing{Target: 1024, Max: 1843}}
	for name, c := range map[string]struct {
		in, out []int64
		want    bool
	}{
		"each part is mostly footer":   {[]int64{3629}, []int64{2794, 2794}, false},
		"such parts are merged again":  {[]int64{2794, 2794}, []int64{3629}, true},
		"the parts fit":                {[]int64{2000}, []int64{1500, 1500}, true},
		"each part is a few huge rows": {[]int64{20_000}, []int64{10_500, 10_500}, true},
	} {
		var r work.Rewrite
		for _, size := range c.in {
			r.Inputs = append(r.Inputs, merge.Input{Size: size})
		}
		for _, size := range c.out {
			r.Outputs = append(r.Outputs, merge.Output{Input: merge.Input{Size: size}})
		}
		require.Equal(t, c.want, improves(plan, r), name)
	}
}
