package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"sinter/infra/local/sample"
)

const (
	keyedRows   = 60_000_000
	rowsPerFile = 3_000_000
	// One row in survivorEvery is not deleted.
	survivorEvery = 6
)

// benchEquality applies 50 million equality deletes that no bounds rule out.
func benchEquality(o options) error {
	return inFolder(func(folder string) error {
		if _, err := measure(nil, os.Args[0], "generate-keys", folder); err != nil {
			return err
		}
		var result struct{ Plan []any }
		c, err := measure(&result, o.sinter, "--json", "--catalog", "sqlite:///"+filepath.Join(folder, "catalog.db"),
			"--state", filepath.Join(folder, "state.db"), "compact", string(tableName))
		if err != nil {
			return err
		}
		fmt.Printf("Equality deletes\n\n| Rows | Deleted keys | Chunks | CPU s | Wall s | Peak MiB |\n|--:|--:|--:|--:|--:|--:|\n| %dM | %dM | %d | %.1f | %.1f | %.0f |\n",
			keyedRows/1_000_000, (keyedRows-keyedRows/survivorEvery)/1_000_000, len(result.Plan), c[0], c[1], c[2])
		_, err = measure(nil, os.Args[0], "count-survivors", folder)
		return err
	})
}

// scatter maps numbers to distinct keys from all over the range.
func scatter(n int64) int64 { return n * 0x1E3779B97F4A7C15 }

func generateKeys(ctx context.Context, args []string) error {
	p := createPairs(ctx, must(sample.OpenLake(args[1], nil)), nil)
	for _, deleting := range []bool{false, true} {
		for first := int64(0); first < keyedRows; first += rowsPerFile {
			var keys, values []int64
			for n := first; n < first+rowsPerFile; n++ {
				if !deleting || n%survivorEvery != 0 {
					keys, values = append(keys, scatter(n)), append(values, n)
				}
			}
			if deleting {
				p.commit(ctx, keys, nil, nil)
			} else {
				p.commit(ctx, nil, keys, values)
			}
		}
	}
	return nil
}

func countSurvivors(ctx context.Context, args []string) error {
	p := pairs{must(sample.OpenLake(args[1], nil)).Table(tableName)}
	if _, deletes := p.files(ctx); deletes != 0 {
		return fmt.Errorf("%d delete files are left", deletes)
	}
	seen := make([]bool, keyedRows)
	right := 0
	wrong := 0
	p.each(ctx, func(key, n int64) {
		if n%survivorEvery == 0 && key == scatter(n) && !seen[n] {
			seen[n], right = true, right+1
		} else {
			wrong++
		}
	})
	if right != keyedRows/survivorEvery || wrong > 0 {
		return fmt.Errorf("%d rows survived rightly and %d wrongly", right, wrong)
	}
	return nil
}
