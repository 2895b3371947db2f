// Command orphans is the Lambda function that marks a table's files and scans its folders for orphans.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"sinter/shared/handlers/orphans"
	"sinter/shared/lambdahost/lake"
	"sinter/shared/queue"
)

func main() {
	host := lake.New()
	lambda.Start(host.Consume(queue.Orphans, orphans.Handler{Runner: host.Stages()}.Handle))
}
