// Command compact is the Lambda function that rewrites one chunk. It is deployed in two sizes, each with its own queue.
package main

import (
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"sinter/shared/handlers/compact"
	"sinter/shared/lambdahost/lake"
	"sinter/shared/queue"
)

func main() {
	host := lake.New()
	handler := compact.Handler{Runner: host.Runner, Storage: host.Catalog.Storage}
	from := queue.Compact
	if os.Getenv("SINTER_WORKER_SIZE") == "large" {
		from = queue.CompactLarge
	}
	lambda.Start(host.Consume(from, handler.Handle))
}
