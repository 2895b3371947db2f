// Command commit is the Lambda function that validates and commits finished chunks.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"sinter/shared/handlers/commit"
	"sinter/shared/lambdahost/lake"
	"sinter/shared/queue"
)

func main() {
	host := lake.New()
	handler := commit.Handler{Runner: host.Runner, Catalog: host.Catalog}
	lambda.Start(host.Consume(queue.Commit, handler.Handle))
}
