// Command purge is the Lambda function that checks batches of dead files again and deletes them.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"sinter/shared/handlers/purge"
	"sinter/shared/lambdahost/lake"
	"sinter/shared/queue"
)

func main() {
	host := lake.New()
	lambda.Start(host.Consume(queue.Purge, purge.Handler{Runner: host.Stages()}.Handle))
}
