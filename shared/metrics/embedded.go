package metrics

import (
	"encoding/json"
	"io"
	"sync"
	"time"
)

// Embedded returns a sink that writes lines in CloudWatch's embedded metric format. The stack is their only
// dimension, because each value of one is billed; table and job stay searchable in the log.
func Embedded(out io.Writer, stack string) Sink {
	type object = map[string]any
	var mu sync.Mutex
	return func(about About, values Values) {
		line := object{"Stack": stack}
		declared := []object{}
		for key, value := range about {
			line[key] = value
		}
		for m, value := range values {
			line[m.Name] = value
			declared = append(declared, object{"Name": m.Name, "Unit": m.Unit})
		}
		line["_aws"] = object{
			"Timestamp":         time.Now().UnixMilli(),
			"CloudWatchMetrics": []object{{"Namespace": "sinter", "Dimensions": [][]string{{"Stack"}}, "Metrics": declared}},
		}
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(out).Encode(line) // a lost metric must not fail the work
	}
}
