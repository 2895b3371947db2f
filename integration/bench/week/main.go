// Week plays a week of commits on a simulated clock, under three rules of maintenance, and prints what each
// wrote and what readers met. docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"runtime/debug"
	"strings"
	"time"
)

func main() {
	days := flag.Float64("days", 7, "how long to play")
	onlyWorkload := flag.String("workload", "", "play only the workloads whose names hold this")
	onlyRule := flag.String("rule", "", "play only the rules whose names hold this")
	flag.Parse()
	debug.SetGCPercent(400)

	fmt.Println(heading)
	for _, w := range workloads {
		for _, r := range rules {
			if !strings.Contains(w.name, *onlyWorkload) || !strings.Contains(r.name, *onlyRule) {
				continue
			}
			figures, err := play(context.Background(), w, r, time.Duration(*days*float64(day)))
			if err != nil {
				log.Fatalf("%s under %s: %v", w.name, r.name, err)
			}
			fmt.Println(figures.row(w.name, r.name))
		}
	}
}
