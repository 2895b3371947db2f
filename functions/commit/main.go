// Command commit is the Lambda function that makes every change to a table.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"sinter/shared/handlers/commit"
	"sinter/shared/lambdahost/lake"
	"sinter/shared/queue"
)

func main() {
	host := lake.New()
	lambda.Start(host.Consume(queue.Commit, commit.Handler{Runner: host.Stages()}.Handle))
}
