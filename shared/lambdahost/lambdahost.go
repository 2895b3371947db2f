// Package lambdahost runs a handler as a Lambda function, wired from the
// variables that template.yaml sets. It links no Iceberg code, which keeps
// oncommit's cold start short; package lake adds that.
package lambdahost

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"sinter/shared/awsconfig"
	"sinter/shared/flow"
	"sinter/shared/ledger"
	"sinter/shared/metrics"
	"sinter/shared/queue"
	"sinter/shared/queue/sqsqueue"
	"sinter/shared/state/dynamostate"
	"sinter/shared/usage"
)

// Host is a function's clients, built once for all its invocations.
type Host struct {
	flow.Flow
	queues queue.Queue
	// QueueURLs are where the queues are.
	QueueURLs map[queue.Name]string
}

// New connects to the state table and the queues, or ends the process.
func New() Host {
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	slog.SetDefault(log)
	megabytes, err := strconv.Atoi(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"))
	if err == nil {
		debug.SetMemoryLimit(int64(megabytes) << 20 * 8 / 10)
	}
	cfg := Must(awsconfig.Load(context.Background(), awsconfig.Account{}))
	urls := map[queue.Name]string{}
	for _, name := range append([]queue.Name{queue.Dead}, queue.Names...) {
		urls[name] = Require("SINTER_QUEUE_" + strings.ToUpper(strings.ReplaceAll(string(name), "-", "_")))
	}
	queues := sqsqueue.New(cfg, urls)
	state := dynamostate.New(cfg, strings.TrimPrefix(Require("SINTER_STATE"), "dynamodb://"))
	return Host{flow.Flow{
		Ledger: ledger.New(state), Queue: queues, Log: log, Clock: flow.RealClock, Megabytes: megabytes,
		Metrics: metrics.Embedded(os.Stdout, cmp.Or(os.Getenv("SINTER_STACK"), "sinter")), Prices: Must(usage.ParsePrices(os.Getenv("SINTER_PRICES"))),
	}, queues, urls}
}

// Must ends the process on an error at start-up, which Lambda reports as a failed init.
func Must[T any](value T, err error) T {
	if err != nil {
		slog.Error("cannot start", "error", err)
		os.Exit(1)
	}
	return value
}

// Require returns a variable that must be set.
func Require(name string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return Must("", fmt.Errorf("the variable %s is not set; template.yaml lists what a function needs", name))
}

// Seconds returns a variable that holds a number of seconds, or fallback if it is not set.
func Seconds(name string, fallback time.Duration) time.Duration {
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	seconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		err = fmt.Errorf("%s=%q is not a whole number of seconds", name, text)
	}
	return Must(time.Duration(seconds)*time.Second, err)
}
